#pragma once

#include "engines/llama_server/planner.hpp"
#include "engines/llama_server/served_models.hpp"

namespace loadproof::llama_server {

// `folder` is the model's own, and `file` its first.
[[nodiscard]] std::vector<std::string> command_for(const ServerPlan& plan, const ServedModels& served,
                                                   const Launch& launch, const std::string& folder,
                                                   const std::string& file);

}  // namespace loadproof::llama_server
