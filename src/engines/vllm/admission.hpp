#pragma once

#include "engines/vllm/planner.hpp"

namespace loadproof::vllm {

// One launch as it is stated, with no search and no advice. Of vLLM's own defaults, it lowers those that would not
// start.
[[nodiscard]] Result<ServePlan> admitted(const ServedModel& model, const Site& site, const Launch& launch);

}  // namespace loadproof::vllm
