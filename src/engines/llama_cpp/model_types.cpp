#include "engines/llama_cpp/model_types.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr bool kv_heads_optional = true;

// clang-format off
constexpr auto model_types = std::to_array<ModelType>({
    {"llama",                         "llama",         Dialect::plain,          0, kv_heads_optional},
    {"mistral mixtral",               "llama"},
    {"ministral3",                    "mistral3",      Dialect::plain,          128},
    {"llama4_text",                   "llama4",        Dialect::llama4,         128},
    {"qwen2",                         "qwen2"},
    {"qwen2_moe",                     "qwen2moe"},
    {"qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text", "qwen2vl"},
    {"qwen3",                         "qwen3",         Dialect::plain,          128},
    {"qwen3_moe",                     "qwen3moe"},
    {"qwen3_vl_text",                 "qwen3vl",       Dialect::plain,          128},
    {"qwen3_vl_moe_text",             "qwen3vlmoe"},
    {"qwen3_next",                    "qwen3next",     Dialect::delta_net,      256},
    {"qwen3_5_text",                  "qwen35",        Dialect::delta_net,      256},
    {"qwen3_5_moe_text",              "qwen35moe",     Dialect::delta_net,      256},
    {"gemma",                         "gemma",         Dialect::plain,          256},
    {"gemma2",                        "gemma2",        Dialect::windowed,       256},
    {"gemma3_text",                   "gemma3",        Dialect::gemma3,         256},
    {"gemma3n_text",                  "gemma3n",       Dialect::windowed,       256},
    {"gemma4_text gemma4_unified_text", "gemma4",       Dialect::gemma4,         256},
    {"gpt_oss",                       "gpt-oss",       Dialect::windowed,       64},
    {"deepseek_v2 deepseek_v3 kimi_k2 glm4_moe_lite", "deepseek2", Dialect::mla, 0, kv_heads_optional},
    {"glm_moe_dsa",                   "glm-dsa",       Dialect::mla,            0, kv_heads_optional},
    {"glm4",                          "glm4",          Dialect::plain,          128},
    {"glm4_moe",                      "glm4moe"},
    {"phi3",                          "phi3",          Dialect::plain,          0, kv_heads_optional},
    {"granite",                       "granite",       Dialect::plain,          0, kv_heads_optional},
    {"granitemoe",                    "granitemoe",    Dialect::plain,          0, kv_heads_optional},
    {"granitemoehybrid",              "granitehybrid", Dialect::granite_hybrid, 0, kv_heads_optional},
    {"nemotron_h",                    "nemotron_h",    Dialect::nemotron_h,     128},
    {"falcon_h1",                     "falcon-h1",     Dialect::falcon_h1},
    {"mamba falcon_mamba",            "mamba",         Dialect::mamba},
    {"mamba2",                        "mamba2",        Dialect::mamba2},
    {"lfm2",                          "lfm2",          Dialect::lfm2},
    {"lfm2_moe",                      "lfm2moe",       Dialect::lfm2},
    {"olmo2",                         "olmo2",         Dialect::plain,          0, kv_heads_optional},
    {"olmo3",                         "olmo2",         Dialect::windowed,       0, kv_heads_optional},
    {"olmoe",                         "olmoe",         Dialect::plain,          0, kv_heads_optional},
    {"cohere",                        "command-r",     Dialect::plain,          0, kv_heads_optional},
    {"cohere2",                       "cohere2",       Dialect::windowed,       0, kv_heads_optional},
    {"minimax_m2",                    "minimax-m2",    Dialect::plain,          128},
    {"seed_oss",                      "seed_oss",      Dialect::plain,          128},
    {"ernie4_5",                      "ernie4_5",      Dialect::plain,          128},
    {"ernie4_5_moe",                  "ernie4_5-moe"},
    {"smollm3",                       "smollm3"},
    {"starcoder2",                    "starcoder2"},
});

// A name belongs here only once corpus/configs has what llama.cpp's converter makes of it.
constexpr auto types_of_the_newer_build = std::to_array<ModelType>({
    {"cohere2_moe",                   "cohere2moe",    Dialect::listed_windows, 128, kv_heads_optional},
    {"deepseek_v32",                  "deepseek32",    Dialect::mla,            0, kv_heads_optional},
    {"deepseek_v4",                   "deepseek4",     Dialect::plain,          512},
    {"glm5_next_text",                "glm5-next",     Dialect::kda,            0, kv_heads_optional},
    {"hy_v3",                         "hy_v3",         Dialect::plain,          128},
    {"hy_v4",                         "hy_v4",         Dialect::mla,            0, kv_heads_optional},
    {"laguna",                        "laguna",        Dialect::listed_windows, 128},
    {"mellum",                        "mellum",        Dialect::listed_windows, 128},
    {"minimax_m3 minimax_m3_vl_text", "minimax-m3",    Dialect::plain,          128},
    {"muse_glimmer_text",             "muse-glimmer",  Dialect::listed_windows, 128},
    {"qwen4_exp_text",                "qwen4exp",      Dialect::delta_net,      256},
});
// clang-format on

}  // namespace

const ModelType* model_type_named(std::string_view name) {
    for (const auto types : {all_model_types(), newer_model_types()}) {
        const auto found =
            std::ranges::find_if(types, [name](const ModelType& type) { return has_word(type.names, name); });
        if (found != types.end()) return &*found;
    }
    return nullptr;
}

std::span<const ModelType> all_model_types() { return model_types; }

std::span<const ModelType> newer_model_types() { return types_of_the_newer_build; }

}  // namespace loadproof
