#pragma once

#include <optional>
#include <span>
#include <string>

#include "engines/llama_cpp/cache_shape.hpp"

namespace loadproof {

// A cache grows in steps of so many cells.
inline constexpr std::uint64_t context_step = 256;
inline constexpr std::uint64_t most_context = UINT32_MAX / context_step * context_step;
inline constexpr std::uint64_t most_sequences = 256;

[[nodiscard]] constexpr std::uint64_t in_whole_steps(std::uint64_t cells) {
    return (cells + context_step - 1) / context_step * context_step;
}

// llama.cpp's flags of the same names.
struct CacheSettings {
    std::uint64_t context = 0;  // Over all sequences. Zero is the trained context.
    std::uint64_t parallel = 1;
    std::string key_type = "f16";
    std::string value_type = "f16";
    std::uint64_t ubatch_size = 512;
    bool kv_unified = false;
    bool swa_full = false;
    std::optional<Build> build;  // By default, whichever takes the most.
    bool flash_attention = true;
    bool is_on_a_gpu = false;        // CUDA pads some tensors.
    std::uint64_t state_copies = 1;  // One more for each drafted token, which may have to be taken back.
};

struct Cache {
    std::optional<CacheSettings> settings;  // Null where the user stated the size.
    Bytes kv_bytes;
    Bytes state_bytes;
    Bytes total_bytes;
    std::optional<Build> build;      // Whose rule gave the size; the older one where they agree.
    std::vector<Bytes> layer_bytes;  // Of the model, without its drafts.

    // An engine whose cache has other settings names itself, and says what the size is for.
    std::string_view other_engine;
    std::string summary;

    [[nodiscard]] std::string_view rule() const {
        if (!other_engine.empty()) return other_engine;
        return settings ? "llama.cpp" : "stated";
    }
};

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

}  // namespace loadproof
