#pragma once

#include <map>
#include <optional>
#include <string>

#include "cache/builds.hpp"
#include "core/bytes.hpp"
#include "formats/gguf_metadata.hpp"

namespace loadproof {

// The layers that share one head size and one number of cells.
struct HeadGroup {
    std::uint64_t key_length = 0;
    std::uint64_t value_length = 0;
    std::uint64_t cached_heads = 0;  // Over all of them.
};

// The layers that have a cache, as one build reads a model.
struct CachedLayers {
    std::optional<HeadGroup> full;
    std::optional<HeadGroup> sliding;
    std::optional<HeadGroup> indexer;  // The keys by which sparse attention picks its tokens.
    std::uint64_t recurrent = 0;
};

// All that a model's cache depends on, apart from the launch.
struct CacheShape {
    std::string path;  // Of the file that says so.
    std::uint64_t trained_context = 0;
    std::map<Build, CachedLayers> layers;
    std::uint64_t window = 0;
    bool caches_values = true;  // With MLA, the values are a view of the keys.
    bool has_flash_attention = true;
    Bytes convolution_state;  // Of one layer and one sequence.
    Bytes recurrent_state;
};

// Reads the keys as llama.cpp does.
[[nodiscard]] Result<CacheShape> cache_shape_of(const GgufMetadata& metadata);

// For a model whose cache no proven rule covers.
[[nodiscard]] Refused refuse_unproven(std::string_view path, std::string_view cause);

}  // namespace loadproof
