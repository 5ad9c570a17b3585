#pragma once

#include "engines/llama_cpp/graph/loaded_model.hpp"
#include "engines/llama_cpp/graph/settings.hpp"

namespace loadproof::llama_cpp {

// Why the footprint cannot be relied on for this launch. Empty if it can.
[[nodiscard]] std::string why_unproven(const LoadedModel& model, const Settings& settings, std::size_t gpus);

// Then not even the weights are sure to be where the footprint has them.
[[nodiscard]] bool may_keep_weights_off_the_gpus(const LoadedModel& model);

}  // namespace loadproof::llama_cpp
