#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The harness's own type tables. Block sizes are added up from ggml's block structs, field by field, so that a slip in
// the estimator's table is not repeated here.
namespace loadproof::cases {

// Wide enough that no sum or product of a valid case's numbers can wrap.
__extension__ using Wide = unsigned __int128;

struct Dtype {
    std::string_view name;
    std::uint64_t bits;
};

struct GgmlType {
    std::string_view name;
    std::uint32_t id;
    std::uint64_t block_elements;
    std::uint64_t block_bytes;
};

// clang-format off
inline constexpr auto dtypes = std::to_array<Dtype>({
    {"U8", 8},   {"I8", 8},   {"BOOL", 8}, {"F4", 4},   {"F6_E2M3", 6}, {"F6_E3M2", 6},
    {"F8_E5M2", 8}, {"F8_E4M3", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8},
    {"I16", 16}, {"U16", 16}, {"F16", 16}, {"BF16", 16},
    {"I32", 32}, {"U32", 32}, {"F32", 32},
    {"I64", 64}, {"U64", 64}, {"F64", 64}, {"C64", 64},
});

inline constexpr auto ggml_types = std::to_array<GgmlType>({
    {"F32", 0, 1, 4},   {"F16", 1, 1, 2},   {"BF16", 30, 1, 2}, {"F64", 28, 1, 8},
    {"I8", 24, 1, 1},   {"I16", 25, 1, 2},  {"I32", 26, 1, 4},  {"I64", 27, 1, 8},
    {"Q4_0", 2, 32, 2 + 16},                  // scale, nibbles
    {"Q4_1", 3, 32, 2 + 2 + 16},              // scale, minimum, nibbles
    {"Q5_0", 6, 32, 2 + 4 + 16},              // scale, high bits, nibbles
    {"Q5_1", 7, 32, 2 + 2 + 4 + 16},
    {"Q8_0", 8, 32, 2 + 32},
    {"Q8_1", 9, 32, 2 + 2 + 32},              // scale, sum, bytes
    {"IQ4_NL", 20, 32, 2 + 16},
    {"MXFP4", 39, 32, 1 + 16},                // exponent, nibbles
    {"NVFP4", 40, 64, 4 + 32},                // four scales, nibbles
    {"Q2_0", 42, 64, 2 + 16},
    {"F8_E4M3", 43, 1, 1},
    {"Q1_0", 41, 128, 2 + 16},
    {"Q2_K", 10, 256, 16 + 64 + 2 + 2},       // scales, 2-bit values, two super-scales
    {"Q3_K", 11, 256, 32 + 64 + 12 + 2},      // high bits, low bits, scales, super-scale
    {"Q4_K", 12, 256, 2 + 2 + 12 + 128},
    {"Q5_K", 13, 256, 2 + 2 + 12 + 32 + 128},
    {"Q6_K", 14, 256, 128 + 64 + 16 + 2},
    {"Q8_K", 15, 256, 4 + 256 + 32},          // scale, bytes, sums
    {"IQ2_XXS", 16, 256, 2 + 64},
    {"IQ2_XS", 17, 256, 2 + 64 + 8},
    {"IQ3_XXS", 18, 256, 2 + 96},
    {"IQ1_S", 19, 256, 2 + 32 + 16},
    {"IQ3_S", 21, 256, 2 + 64 + 8 + 32 + 4},
    {"IQ2_S", 22, 256, 2 + 64 + 8 + 8},
    {"IQ4_XS", 23, 256, 2 + 2 + 4 + 128},
    {"IQ1_M", 29, 256, 32 + 16 + 8},
    {"TQ1_0", 34, 256, 48 + 4 + 2},
    {"TQ2_0", 35, 256, 64 + 2},
});
// clang-format on

inline constexpr auto retired_ggml_ids = std::to_array<std::uint32_t>({4, 5, 31, 32, 33, 36, 37, 38});

[[nodiscard]] constexpr std::uint8_t slot_of_type(std::string_view name) {
    unsigned slot = 0;
    for (const char c : name) slot = (slot * 37) + static_cast<unsigned char>(c);
    return static_cast<std::uint8_t>(slot);
}

// Where each name hashes to, or the next free slot. Every tensor of every case is looked up several times.
template <const auto& Types>
inline constexpr auto type_slots = [] {
    std::array<decltype(Types.data()), 256> slots{};
    for (const auto& type : Types) {
        std::uint8_t slot = slot_of_type(type.name);
        while (slots.at(slot) != nullptr) ++slot;
        slots.at(slot) = &type;
    }
    return slots;
}();

// Null where there is no such type.
template <const auto& Types>
[[nodiscard]] constexpr auto find_type(std::string_view name) {
    std::uint8_t slot = slot_of_type(name);
    while (type_slots<Types>.at(slot) != nullptr && type_slots<Types>.at(slot)->name != name) ++slot;
    return type_slots<Types>.at(slot);
}

// For a name that a valid case uses.
[[nodiscard]] const Dtype& dtype_named(std::string_view name);
[[nodiscard]] const GgmlType& ggml_type_named(std::string_view name);

}  // namespace loadproof::cases
