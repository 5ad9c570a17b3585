#pragma once

#include <array>
#include <map>
#include <string>

#include "core/bytes.hpp"
#include "formats/gguf_metadata.hpp"

namespace loadproof {

// The builds of llama.cpp whose caches there are rules for. Each value is the build's own number.
enum class Build : std::uint16_t { older = 9222, newer = 11739 };

inline constexpr std::array all_builds{Build::older, Build::newer};

// What one layer keeps between tokens. Engines differ on that, and so do llama.cpp's builds, so it is no part of Model.
struct LayerCache {
    bool slides = false;
    std::uint64_t key_length = 0;
    std::uint64_t value_length = 0;
    std::uint64_t kv_heads = 0;        // Zero where it keeps no keys and values of its own.
    std::uint64_t indexer_length = 0;  // Of the key by which sparse attention picks its tokens.
    bool has_state = false;
};

// All that a model's cache depends on, apart from the launch.
struct CacheShape {
    std::string path;  // Of the file that says so.
    std::uint64_t trained_context = 0;
    std::map<Build, std::vector<LayerCache>> layers;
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
