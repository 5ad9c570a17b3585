#pragma once

#include <string>

#include "core/bytes.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "estimate/cache.hpp"
#include "formats/gguf_metadata.hpp"

namespace loadproof::llama_cpp {

// What one layer keeps between tokens. Engines differ on that, so it is no part of Model.
struct LayerCache {
    bool slides = false;
    std::uint64_t key_length = 0;
    std::uint64_t value_length = 0;
    std::uint64_t heads = 0;
    std::uint64_t kv_heads = 0;        // Zero where it keeps no keys and values of its own.
    std::uint64_t borrowed_heads = 0;  // Of another layer's cache, which it reads in place of its own.
    std::size_t lender = 0;
    std::uint64_t indexer_length = 0;  // Of the row by which sparse attention selects its top-k tokens.
    bool has_state = false;
    Bytes ngram_state;              // Of one sequence, in the layer that embeds its last few tokens.
    std::uint64_t compression = 0;  // The tokens in one compressed row. Zero where it reads none.
    bool compresses = false;        // Otherwise it reads the rows of the last layer that does.

    [[nodiscard]] std::uint64_t heads_read() const { return kv_heads + borrowed_heads; }
    [[nodiscard]] bool has_the_first_ratio() const { return compression == 2 || compression == 4; }
};

// All that a model's cache depends on, apart from the launch.
struct CacheShape {
    std::string path;  // Of the file that says so.
    std::uint64_t trained_context = 0;
    std::vector<LayerCache> layers;
    std::uint64_t window = 0;
    bool caches_values = true;  // With MLA, the values are a view of the keys.
    bool has_flash_attention = true;
    Bytes convolution_state;  // Of one layer and one sequence.
    Bytes recurrent_state;
    bool can_take_tokens_back = true;  // By copies of its state, for a draft that is turned down.
    std::uint64_t indexer_key_length = 0;
    bool indexer_caches_values = false;
    bool indexer_is_always_rotated = false;
    Compression compression{};
};

// Reads the keys as llama_model::load_hparams does, and keeps the layers that llama_model::create_memory does.
[[nodiscard]] Result<CacheShape> cache_shape_of(const GgufMetadata& metadata);

// Of the second context, which drafts with the model's MTP layers. Its other layers keep nothing.
[[nodiscard]] Result<CacheShape> mtp_cache_shape_of(const GgufMetadata& metadata);

}  // namespace loadproof::llama_cpp
