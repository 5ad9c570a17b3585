#pragma once

#include "engines/llama_cpp/graph/step.hpp"

namespace loadproof::llama_cpp {

// A lower bound on the GPUs' compute buffers together, however the layers past the host's are split among them. It
// counts only tensors that one operation needs at once, so no allocator can do with less.
[[nodiscard]] Tally least_working_memory(const LoadedModel& model, const Settings& settings, std::size_t host_layers);

}  // namespace loadproof::llama_cpp
