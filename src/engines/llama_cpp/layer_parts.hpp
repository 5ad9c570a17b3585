// What only some architectures keep. `cache_shape_of` adds each to the layers' keys and values.
#pragma once

#include "engines/llama_cpp/cache_shape.hpp"
#include "engines/llama_cpp/model_keys.hpp"

namespace loadproof {

[[nodiscard]] Result<void> add_state(CacheShape& shape, const ModelKeys& keys, StateRule rule);

// These are for the newer build's layers.
[[nodiscard]] Result<void> add_ngram_state(std::span<LayerCache> layers, const ModelKeys& keys);
[[nodiscard]] Result<void> add_indexers(std::span<LayerCache> layers, const ModelKeys& keys, const Indexer& rule);
[[nodiscard]] Result<void> add_compression(std::span<LayerCache> layers, const ModelKeys& keys, Compression rule);

}  // namespace loadproof
