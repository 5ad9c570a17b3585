#pragma once

#include "engines/llama_server/launch.hpp"
#include "engines/llama_server/loaded_model.hpp"

namespace loadproof::llama_server {

// Those whose rules have held against llama.cpp itself, with spaces between.
[[nodiscard]] std::string_view proven_architectures();

// Why the footprint cannot be relied on for this launch. Empty if it can.
[[nodiscard]] std::string why_unproven(const LoadedModel& model, const Settings& settings);

}  // namespace loadproof::llama_server
