#pragma once

#include "engines/llama_cpp/server/planner.hpp"
#include "engines/llama_cpp/server/served_models.hpp"

namespace loadproof::llama_cpp {

// Each change that would make the launch fit by itself.
[[nodiscard]] std::vector<Remedy> remedies_for(const ServerPlan& denied, ServerArgs launch, ServedModels served,
                                               const Machine& machine);

}  // namespace loadproof::llama_cpp
