#pragma once

#include <span>

#include "engines/llama_cpp/cache/cache_shape.hpp"

namespace loadproof::llama_cpp {

// llama_context pads a cache to whole steps.
[[nodiscard]] constexpr std::uint64_t in_whole_steps(std::uint64_t cells) {
    return (cells + context_step - 1) / context_step * context_step;
}

// A cache has a stream for each sequence, or one for all. These are the cells of a layer in each.
struct CacheCells {
    std::uint64_t streams = 0;
    std::uint64_t full = 0;
    std::uint64_t sliding = 0;

    [[nodiscard]] std::uint64_t compressed_by(std::uint64_t ratio) const {
        return ratio == 0 ? 0 : in_whole_steps((full + ratio - 1) / ratio);
    }
};

// For settings that `size_cache` takes, with a context above zero.
[[nodiscard]] CacheCells cells_of(const CacheShape& shape, const CacheSettings& settings);

// Refuses settings that llama.cpp would not start with.
[[nodiscard]] Refused rejected_setting(std::string_view path, std::string_view cause);

// For a model and, after it, its draft models. Settings that llama.cpp rejects are refused.
[[nodiscard]] Result<Cache> size_cache(std::span<const CacheShape> shapes, CacheSettings settings);

[[nodiscard]] Result<std::uint64_t> trained_context_of(const CacheShape& shape);

}  // namespace loadproof::llama_cpp
