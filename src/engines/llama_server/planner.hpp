#pragma once

#include "engines/interface/engine.hpp"
#include "engines/llama_cuda/placement.hpp"
#include "engines/llama_server/launch.hpp"

namespace loadproof::llama_server {

using llama_cuda::Placement;

struct ServerPlan : Plan {
    llama_cuda::Settings settings;
    Placement placement;
    Cache cache;
    std::string why_unproven;  // Where this is not empty the plan is `undecided`.

    // With every choice spelt out, so that the server makes none of its own.
    std::vector<std::string> command;
};

// Searches for whatever the launch leaves open, and says what would fit if this does not.
[[nodiscard]] Result<ServerPlan> plan_launch(const Estimate& estimate, const Site& site, const Launch& launch);

}  // namespace loadproof::llama_server
