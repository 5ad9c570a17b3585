#pragma once

#include "engines/vllm/setup.hpp"
#include "engines/vllm/stored_weights.hpp"

namespace loadproof::vllm {

// For one rank of each stage, what vLLM holds once it has loaded the model.
[[nodiscard]] Result<std::vector<Bytes>> stage_weights_of(const ServedModel& model, const Setup& setup);

}  // namespace loadproof::vllm
