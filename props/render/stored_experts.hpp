#pragma once

#include "case/types.hpp"
#include "render/image.hpp"

// The experts of a safetensors model: its tensors and its config.
namespace loadproof::cases {

// All that a layer holds of the experts.
[[nodiscard]] std::vector<Tensor> expert_tensors(const Case& example, std::uint64_t layer);
// The model with the experts' tensors dealt into its shards.
[[nodiscard]] SafetensorsModel with_experts_dealt(const Case& example);
void add_configs(Image& image, const Case& example);

}  // namespace loadproof::cases
