// The templates of whole safetensors models: what each model_type has, as transformers names it. transformers holds
// this to account, by loading them and listing the tensors that it misses or does not expect.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace loadproof::cases {

// How a layer's routed experts are stored.
enum class ExpertStyle : std::uint8_t { none, numbered, short_names, stacked, transposed, linear };

struct ConfigType {
    // clang-format off
    enum Part : std::uint32_t {
        qkv_biases = 1U << 0U, attention_output_bias = 1U << 1U, fused_qkv = 1U << 2U, gated_queries = 1U << 3U,
        head_norm = 1U << 4U, norm_over_heads = 1U << 5U, fused_gate = 1U << 6U,
        slides = 1U << 7U, lists_layers = 1U << 8U, has_no_head = 1U << 9U, has_a_tower = 1U << 10U,
        dense_first = 1U << 11U, may_be_dense = 1U << 12U, mtp_past_the_end = 1U << 13U, named_mtp = 1U << 14U,
        has_no_class = 1U << 15U,  // transformers has no class for it.
        wraps_its_text = 1U << 16U,  // The language model lies inside it, beside a tower of Qwen3's kind.
    };
    // clang-format on

    std::string_view name;
    std::string_view architecture;
    std::string_view class_name;
    std::uint32_t parts = 0;
    std::string_view norms = "input_layernorm post_attention_layernorm";
    ExpertStyle experts{};
    std::string_view block = "mlp";  // Of the experts, or else of the dense network.
    std::string_view router = "gate";
    std::string_view shared_expert;
    std::string_view router_bias;

    [[nodiscard]] bool has(Part part) const { return (parts & part) != 0; }
    [[nodiscard]] bool may_have_mtp() const { return has(mtp_past_the_end) || has(named_mtp); }
};

[[nodiscard]] std::span<const ConfigType> all_config_types();

// Null where there is no such type.
[[nodiscard]] const ConfigType* config_type_named(std::string_view name);

}  // namespace loadproof::cases
