#pragma once

#include "engines/llama_server/launch.hpp"
#include "engines/llama_server/placement.hpp"
#include "estimate/estimate.hpp"
#include "machine/cards.hpp"
#include "plan/plan.hpp"

namespace loadproof::llama_server {

struct Gpu {
    Card card;
    Bytes reserve;  // What CUDA itself takes, and whatever else is in use.
};

struct ServerPlan : Plan {
    std::vector<Gpu> gpus;
    Settings settings;
    Placement placement;
    Cache cache;
    std::string why_unproven;  // Where this is not empty the plan is `undecided`.

    // With every choice spelt out, so that the server makes none of its own.
    [[nodiscard]] std::vector<std::string> command(const std::string& model) const;
};

// Searches for whatever the launch leaves open, and says what would fit if this does not.
[[nodiscard]] Result<ServerPlan> plan_launch(const Estimate& estimate, const std::vector<Gpu>& gpus, const Host& host,
                                             const Launch& launch);

}  // namespace loadproof::llama_server
