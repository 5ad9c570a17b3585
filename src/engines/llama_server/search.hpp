#pragma once

#include "engines/llama_server/footprint.hpp"
#include "engines/llama_server/planner.hpp"

namespace loadproof::llama_server {

// The placement that the launch states. Of what it leaves open, the one that keeps the least off the GPUs and fits
// them: experts leave before whole layers do, since a token uses few of them. If none fits, the one that leaves most.
[[nodiscard]] Placement placement_for(const Launch& launch, const LoadedModel& model, const Costs& costs,
                                      std::span<const Gpu> gpus);

}  // namespace loadproof::llama_server
