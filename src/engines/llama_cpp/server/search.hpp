#pragma once

#include "engines/llama_cpp/cuda/footprint.hpp"
#include "engines/llama_cpp/server/planner.hpp"

namespace loadproof::llama_cpp {

// The placement that the launch states. Of what it leaves open, the one that keeps the least off the GPUs and fits
// them: experts leave before whole layers do, since a token uses few of them. If none fits, the one that leaves most.
[[nodiscard]] Placement placement_for(const ServerArgs& launch, const Costs& costs, std::span<const ReservedCard> gpus);

}  // namespace loadproof::llama_cpp
