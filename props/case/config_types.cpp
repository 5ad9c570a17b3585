#include "case/config_types.hpp"

#include <algorithm>
#include <array>

namespace loadproof::cases {
namespace {

constexpr auto config_types = [] {
    using enum ConfigType::Part;
    using enum ExpertStyle;
    constexpr std::uint32_t windowed = slides | lists_layers;
    constexpr std::uint32_t qwen_next = head_norm | gated_queries | lists_layers | named_mtp;
    constexpr std::uint32_t like_deepseek = dense_first | mtp_past_the_end;
    constexpr std::string_view usual = "input_layernorm post_attention_layernorm";
    constexpr std::string_view of_gemma =
        "input_layernorm post_attention_layernorm pre_feedforward_layernorm post_feedforward_layernorm";
    constexpr std::string_view of_olmo = "post_attention_layernorm post_feedforward_layernorm";
    constexpr std::string_view score_bias = "gate.e_score_correction_bias";

    // clang-format off
    return std::to_array<ConfigType>({
        // Dense
        {"llama",               "llama",      "LlamaForCausalLM"},
        {"mistral",             "llama",      "MistralForCausalLM"},
        {"ministral3",          "mistral3",   "Ministral3ForCausalLM"},
        {"gemma",               "gemma",      "GemmaForCausalLM"},
        {"granite",             "granite",    "GraniteForCausalLM"},
        {"ernie4_5",            "ernie4_5",   "Ernie4_5ForCausalLM"},
        {"smollm3",             "smollm3",    "SmolLM3ForCausalLM"},
        {"qwen2",               "qwen2",      "Qwen2ForCausalLM", qkv_biases},
        {"seed_oss",            "seed_oss",   "SeedOssForCausalLM", qkv_biases},
        {"qwen3",               "qwen3",      "Qwen3ForCausalLM", head_norm},
        {"phi3",                "phi3",       "Phi3ForCausalLM", fused_qkv | fused_gate},
        {"starcoder2",          "starcoder2", "Starcoder2ForCausalLM", qkv_biases | attention_output_bias},
        {"cohere",              "command-r",  "CohereForCausalLM", 0, "input_layernorm"},
        {"olmo2",               "olmo2",      "Olmo2ForCausalLM", norm_over_heads, of_olmo},
        {"glm4",                "glm4",       "Glm4ForCausalLM", qkv_biases | fused_gate, "input_layernorm post_attention_layernorm post_self_attn_layernorm post_mlp_layernorm"},
        {"qwen2_vl",            "qwen2vl",    "Qwen2VLForConditionalGeneration", qkv_biases | has_a_tower},
        {"qwen2_5_vl",          "qwen2vl",    "Qwen2_5_VLForConditionalGeneration", qkv_biases | has_a_tower},
        {"qwen2_vl_text",       "qwen2vl",    "Qwen2VLTextModel", qkv_biases | has_no_head},
        {"qwen2_5_vl_text",     "qwen2vl",    "Qwen2_5_VLTextModel", qkv_biases | has_no_head},
        {"qwen3_vl_text",       "qwen3vl",    "Qwen3VLTextModel", head_norm | has_no_head},

        // With a sliding window
        {"gemma2",              "gemma2",     "Gemma2ForCausalLM", windowed, of_gemma},
        {"gemma3_text",         "gemma3",     "Gemma3ForCausalLM", windowed | head_norm, of_gemma},
        {"gemma3n_text",        "gemma3n",    "Gemma3nForCausalLM", windowed | head_norm, of_gemma},
        {"gemma4_text",         "gemma4",     "Gemma4ForCausalLM", windowed | head_norm, of_gemma},
        {"gemma4_unified_text", "gemma4",     "Gemma4UnifiedForCausalLM", windowed | head_norm, of_gemma},
        {"cohere2",             "cohere2",    "Cohere2ForCausalLM", windowed, "input_layernorm"},
        {"olmo3",               "olmo2",      "Olmo3ForCausalLM", windowed | norm_over_heads, of_olmo},

        // With experts
        {"mixtral",             "llama",      "MixtralForCausalLM", 0, usual, short_names, "block_sparse_moe"},
        {"minimax_m2",          "minimax-m2", "MiniMaxM2ForCausalLM", norm_over_heads, usual, short_names, "block_sparse_moe", "gate", "", "e_score_correction_bias"},
        {"olmoe",               "olmoe",      "OlmoeForCausalLM", norm_over_heads, usual, numbered},
        {"qwen2_moe",           "qwen2moe",   "Qwen2MoeForCausalLM", qkv_biases, usual, numbered, "mlp", "gate", "shared_expert"},
        {"qwen3_moe",           "qwen3moe",   "Qwen3MoeForCausalLM", head_norm, usual, numbered},
        {"qwen3_vl_moe_text",   "qwen3vlmoe", "Qwen3VLMoeTextModel", head_norm | has_no_head, usual, stacked},
        {"granitemoe",          "granitemoe", "GraniteMoeForCausalLM", 0, usual, linear, "block_sparse_moe", "router.layer"},
        {"gpt_oss",             "gpt-oss",    "GptOssForCausalLM", windowed | qkv_biases | attention_output_bias, usual, transposed, "mlp", "router", "", "router.bias"},
        {"llama4_text",         "llama4",     "Llama4ForCausalLM", lists_layers, usual, transposed, "feed_forward", "router", "shared_expert"},
        {"ernie4_5_moe",        "ernie4_5-moe", "Ernie4_5_MoeForCausalLM", dense_first, usual, numbered, "mlp", "gate", "shared_experts", "moe_statics.e_score_correction_bias"},
        {"glm4_moe",            "glm4moe",    "Glm4MoeForCausalLM", like_deepseek, usual, numbered, "mlp", "gate", "shared_experts", score_bias},

        // With MLA
        {"deepseek_v2",         "deepseek2",  "DeepseekV2ForCausalLM", dense_first, usual, numbered, "mlp", "gate", "shared_experts"},
        {"deepseek_v3",         "deepseek2",  "DeepseekV3ForCausalLM", like_deepseek, usual, numbered, "mlp", "gate", "shared_experts", score_bias},
        {"kimi_k2",             "deepseek2",  "DeepseekV3ForCausalLM", dense_first | has_no_class, usual, numbered, "mlp", "gate", "shared_experts", score_bias},
        {"glm4_moe_lite",       "deepseek2",  "Glm4MoeLiteForCausalLM", like_deepseek, usual, numbered, "mlp", "gate", "shared_experts", score_bias},
        {"glm_moe_dsa",         "glm-dsa",    "GlmMoeDsaForCausalLM", like_deepseek, usual, numbered, "mlp", "gate", "shared_experts", score_bias},

        // Recurrent, and hybrid
        {"mamba",               "mamba",      "MambaForCausalLM", 0, "norm"},
        {"falcon_mamba",        "mamba",      "FalconMambaForCausalLM", 0, "norm"},
        {"mamba2",              "mamba2",     "Mamba2ForCausalLM", 0, "norm"},
        {"falcon_h1",           "falcon-h1",  "FalconH1ForCausalLM", 0, "input_layernorm pre_ff_layernorm", none, "feed_forward"},
        {"nemotron_h",          "nemotron_h", "NemotronHForCausalLM", lists_layers | may_be_dense, "norm", numbered, "mixer", "gate", "shared_experts", score_bias},
        {"granitemoehybrid",    "granitehybrid", "GraniteMoeHybridForCausalLM", lists_layers, usual, linear, "block_sparse_moe", "router.layer"},
        {"qwen3_5_text",        "qwen35",     "Qwen3_5ForCausalLM", qwen_next},
        {"qwen3_5_moe_text",    "qwen35moe",  "Qwen3_5MoeForCausalLM", qwen_next, usual, numbered, "mlp", "gate", "shared_expert"},
        {"qwen3_5",             "qwen35",     "Qwen3_5ForConditionalGeneration", qwen_next | wraps_its_text},
        {"qwen3_5_moe",         "qwen35moe",  "Qwen3_5MoeForConditionalGeneration", qwen_next | wraps_its_text, usual, numbered, "mlp", "gate", "shared_expert"},
        {"qwen3_next",          "qwen3next",  "Qwen3NextForCausalLM", qwen_next, usual, numbered, "mlp", "gate", "shared_expert"},
        {"lfm2",                "lfm2",       "Lfm2ForCausalLM", lists_layers | head_norm, "operator_norm ffn_norm", none, "feed_forward"},
        {"lfm2_moe",            "lfm2moe",    "Lfm2MoeForCausalLM", lists_layers | head_norm | dense_first, "operator_norm ffn_norm", short_names, "feed_forward", "gate", "", "expert_bias"},
    });
    // clang-format on
}();

}  // namespace

std::span<const ConfigType> all_config_types() { return config_types; }

const ConfigType* config_type_named(std::string_view name) {
    const auto* found = std::ranges::find(config_types, name, &ConfigType::name);
    return found == config_types.end() ? nullptr : found;
}

}  // namespace loadproof::cases
