#pragma once

#include "engines/llama_cuda/loaded_model.hpp"

namespace loadproof::llama_cuda {

// A bound on what llama.cpp takes beside the weights and the cache, with the whole model on one GPU. Like the cache,
// it is that of the build which takes the most.
[[nodiscard]] Result<Bytes> working_memory(const LoadedModel& model, CacheSettings cache);

}  // namespace loadproof::llama_cuda
