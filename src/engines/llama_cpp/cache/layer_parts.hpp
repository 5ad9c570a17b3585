// What only some architectures keep. `cache_shape_of` adds each to the layers' keys and values.
#pragma once

#include "engines/llama_cpp/cache/cache_shape.hpp"
#include "engines/llama_cpp/cache/model_keys.hpp"

namespace loadproof::llama_cpp {

[[nodiscard]] Result<void> add_state(CacheShape& shape, const ModelKeys& keys, StateRule rule);

[[nodiscard]] Result<void> add_ngram_state(std::span<LayerCache> layers, const ModelKeys& keys);
[[nodiscard]] Result<void> add_indexers(std::span<LayerCache> layers, const ModelKeys& keys, const Indexer& rule);
[[nodiscard]] Result<void> add_compression(std::span<LayerCache> layers, const ModelKeys& keys, Compression rule);

}  // namespace loadproof::llama_cpp
