#pragma once

#include "engines/vllm/planner.hpp"

namespace loadproof::vllm {

// One launch as it is stated, with no search and no advice. Of vLLM's own defaults, it lowers those that would not
// start.
[[nodiscard]] Result<ServePlan> admitted(const ServedModel& model, const Machine& machine, const EngineArgs& launch);

// One card that is only described stands for as many as a launch needs.
[[nodiscard]] bool stands_for_several(const Machine& machine);

}  // namespace loadproof::vllm
