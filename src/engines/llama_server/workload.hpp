#pragma once

#include "engines/interface/needs.hpp"
#include "engines/llama_server/launch.hpp"

namespace loadproof::llama_server {

[[nodiscard]] Launch launch_for(const Workload& workload);
[[nodiscard]] Result<Needs> needs_of(const Estimate& estimate, const Workload& workload);

}  // namespace loadproof::llama_server
