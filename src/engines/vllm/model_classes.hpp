// The model classes of vLLM that the rules are proven for, and how they differ.
#pragma once

#include "formats/model_config.hpp"

namespace loadproof::vllm {

enum Trait : std::uint16_t {
    embeds_on_every_stage = 1U << 0U,
    norms_on_every_stage = 1U << 1U,
    heads_on_every_stage = 1U << 2U,
    never_ties = 1U << 3U,
    is_a_gemma = 1U << 4U,  // It ties by default, and keeps a scale for its embeddings.
    slides_on_even_layers = 1U << 5U,
    slides_by_default = 1U << 6U,
    has_sinks = 1U << 7U,  // Its rotary table is also F32.
    routes_in_f32 = 1U << 8U,
    has_delta_nets = 1U << 9U,
    reads_state_type = 1U << 10U,
    splits_sequences = 1U << 11U,  // With all three of TP, DP and EP, each rank then has its shared experts whole.
};

struct ModelClass {
    std::string_view model_type;
    std::string_view architecture;
    unsigned traits = 0;

    [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

[[nodiscard]] Refused unproven(std::string_view path, std::string_view what);

[[nodiscard]] std::span<const ModelClass> all_model_classes();

// vLLM goes by the config's architecture.
[[nodiscard]] Result<const ModelClass*> model_class_of(const ModelConfig& config);

}  // namespace loadproof::vllm
