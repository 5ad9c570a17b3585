#include "formats/element_types.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace loadproof {
namespace {

// clang-format off
// The common ones first. Four F6 elements fill three bytes.
constexpr auto safetensors_dtypes = std::to_array<ElementType>({
    {"BF16", 1, 2},    {"F32", 1, 4},     {"F8_E4M3", 1, 1},     {"F16", 1, 2},
    {"U8", 1, 1},      {"I8", 1, 1},      {"BOOL", 1, 1},
    {"F8_E5M2", 1, 1}, {"F8_E8M0", 1, 1}, {"F8_E4M3FNUZ", 1, 1}, {"F8_E5M2FNUZ", 1, 1},
    {"I16", 1, 2},     {"U16", 1, 2},     {"I32", 1, 4},         {"U32", 1, 4},
    {"I64", 1, 8},     {"U64", 1, 8},     {"F64", 1, 8},         {"C64", 1, 8},
    {"F4", 2, 1},      {"F6_E2M3", 4, 3}, {"F6_E3M2", 4, 3},
});

constexpr ElementType retired{"", 0, 0};

// By id, as of llama.cpp build 11739.
constexpr auto ggml_types = std::to_array<ElementType>({
    {"f32", 1, 4},        {"f16", 1, 2},       {"q4_0", 32, 18},     {"q4_1", 32, 20},      // 0
    retired,              retired,             {"q5_0", 32, 22},     {"q5_1", 32, 24},      // 4
    {"q8_0", 32, 34},     {"q8_1", 32, 36},    {"q2_K", 256, 84},    {"q3_K", 256, 110},    // 8
    {"q4_K", 256, 144},   {"q5_K", 256, 176},  {"q6_K", 256, 210},   {"q8_K", 256, 292},    // 12
    {"iq2_xxs", 256, 66}, {"iq2_xs", 256, 74}, {"iq3_xxs", 256, 98}, {"iq1_s", 256, 50},    // 16
    {"iq4_nl", 32, 18},   {"iq3_s", 256, 110}, {"iq2_s", 256, 82},   {"iq4_xs", 256, 136},  // 20
    {"i8", 1, 1},         {"i16", 1, 2},       {"i32", 1, 4},        {"i64", 1, 8},         // 24
    {"f64", 1, 8},        {"iq1_m", 256, 56},  {"bf16", 1, 2},       retired,               // 28
    retired,              retired,             {"tq1_0", 256, 54},   {"tq2_0", 256, 66},    // 32
    retired,              retired,             retired,              {"mxfp4", 32, 17},     // 36
    {"nvfp4", 64, 36},    {"q1_0", 128, 18},   {"q2_0", 64, 18},     {"f8_e4m3", 1, 1},      // 40
});
// clang-format on

}  // namespace

const ElementType* safetensors_dtype(std::string_view name) {
    const auto* found = std::ranges::find(safetensors_dtypes, name, &ElementType::name);
    return found == safetensors_dtypes.end() ? nullptr : found;
}

const ElementType* ggml_type(std::uint64_t id) {
    if (id >= ggml_types.size() || ggml_types.at(id).block_elements == 0) return nullptr;
    return &ggml_types.at(id);
}

const ElementType* ggml_type(std::string_view name_in_any_case) {
    const auto* found = std::ranges::find_if(ggml_types, [name_in_any_case](const ElementType& type) {
        return type.block_elements != 0 && equal_ignoring_case(type.name, name_in_any_case);
    });
    return found == ggml_types.end() ? nullptr : found;
}

}  // namespace loadproof
