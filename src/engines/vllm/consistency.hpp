#pragma once

#include "engines/vllm/stored_weights.hpp"

namespace loadproof::vllm {

// vLLM allocates by the config, and we size by the tensors. Where those disagree, no figure would be right.
[[nodiscard]] Result<void> check_against_the_config(const ServedModel& model);

}  // namespace loadproof::vllm
