// The templates of whole GGUFs: which tensors and keys each of llama.cpp's architectures has. llama.cpp holds this to
// account, since it loads no file that lacks a tensor, has one too many, or has one in another shape.
#pragma once

#include <cstdint>
#include <string_view>

namespace loadproof::cases {

enum class Tying : std::uint8_t { either, always, never };

// Which blocks have routed experts.
enum class ExpertsIn : std::uint8_t { none, all, all_or_none, all_past_the_dense, every_nth, feed_forward_blocks };

struct Anatomy {
    // clang-format off
    enum Part : std::uint32_t {
        // Its norms subtract the mean, and may have biases.
        layer_norms = 1U << 0U, norm_biases = 1U << 1U,
        // Beside its blocks.
        embedding_norm = 1U << 2U, positions = 1U << 3U, output_bias = 1U << 4U, rope_sections = 1U << 5U,
        // Its attention. A norm of queries and keys is one for all heads, one for each, or one over them all.
        fused_qkv = 1U << 6U, qkv_biases = 1U << 7U, attention_output_bias = 1U << 8U, gated_queries = 1U << 9U,
        head_norm = 1U << 10U, norm_for_each_head = 1U << 11U, norm_over_heads = 1U << 12U,
        // Its feed-forward network.
        no_gate = 1U << 13U, fused_gate = 1U << 14U, feed_forward_biases = 1U << 15U,
        // Its experts.
        experts_as_wide = 1U << 16U, shared_expert = 1U << 17U, gated_shared_expert = 1U << 18U, router_bias = 1U << 19U,
        may_fuse_experts = 1U << 20U, mtp_blocks = 1U << 21U,
    };
    // clang-format on

    std::string_view architectures;  // With spaces between.
    std::uint32_t parts = 0;
    Tying tying{};
    ExpertsIn experts{};
    std::string_view norms = "attn_norm.weight ffn_norm.weight";  // Those of each block.
    std::string_view factors;                                     // The keys of fractions that it cannot do without.

    [[nodiscard]] bool has(Part part) const { return (parts & part) != 0; }
};

// For an architecture that has a family.
[[nodiscard]] const Anatomy& anatomy_of(std::string_view architecture);

}  // namespace loadproof::cases
