#pragma once

#include "engines/llama_cpp/cache/cache.hpp"
#include "estimate/estimate.hpp"

namespace loadproof::llama_cpp {

// From a GGUF's keys, or from the config beside safetensors.
[[nodiscard]] Result<CacheShape> cache_shape_of(const Checkpoint& checkpoint);

// For each of an estimate's running models.
[[nodiscard]] Result<std::vector<CacheShape>> cache_shapes_of(const Estimate& estimate);

[[nodiscard]] CacheRule cache_rule_of(std::vector<CacheShape> shapes);

}  // namespace loadproof::llama_cpp
