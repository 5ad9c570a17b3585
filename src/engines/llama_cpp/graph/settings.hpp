#pragma once

#include "engines/llama_cpp/cache/cache.hpp"

// What llama.cpp allocates on CUDA.
namespace loadproof::llama_cpp {

// What one step of a model works on, once the server has settled its flags.
struct Settings {
    CacheSettings cache;  // Its ubatch is no larger than the batch.
    std::uint64_t batch_size = 0;
    std::uint64_t outputs = 0;  // The tokens of a step that have logits.
    bool drafts = false;        // Then every token's last hidden state may be asked for.

    // The buffers are reserved for a ubatch that all sequences share equally.
    [[nodiscard]] std::uint64_t tokens() const {
        return (cache.ubatch_size + cache.parallel - 1) / cache.parallel * cache.parallel;
    }
};

}  // namespace loadproof::llama_cpp
