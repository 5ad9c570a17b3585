#pragma once

#include "engines/interface/engine_report.hpp"
#include "engines/llama_cuda/placement.hpp"
#include "engines/llama_server/launch.hpp"
#include "engines/llama_server/saved_state.hpp"

namespace loadproof::llama_server {

using llama_cuda::Placement;

struct ServerPlan : Plan {
    llama_cuda::Settings settings;
    Placement placement;
    Keeping keeping;
    Cache cache;
    std::string why_unproven;  // Where this is not empty the plan does not fit, or is `undecided`.

    // With every choice spelt out, so that the server makes none of its own.
    Invocation invocation;
    std::vector<std::string> rehearsal;  // The same command, with placeholders for its files.
    bool needs_a_rehearsal = false;
};

// Searches for whatever the launch leaves open, and says what would fit if this does not.
[[nodiscard]] Result<ServerPlan> plan_launch(const Estimate& estimate, const Site& site, const Launch& launch);

}  // namespace loadproof::llama_server
