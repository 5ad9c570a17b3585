#pragma once

#include "engines/llama_server/planner.hpp"
#include "engines/llama_server/served_models.hpp"

namespace loadproof::llama_server {

// Each change that would make the launch fit by itself.
[[nodiscard]] std::vector<Remedy> remedies_for(const ServerPlan& denied, Launch launch, ServedModels served,
                                               const Site& site);

}  // namespace loadproof::llama_server
