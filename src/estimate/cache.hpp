// A cache as it is asked for and reported. Each engine has its own rule for the size.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace loadproof {

// A search takes contexts in steps of so many tokens, and up to so many sequences.
inline constexpr std::uint64_t context_step = 256;
inline constexpr std::uint64_t most_context = UINT32_MAX / context_step * context_step;
inline constexpr std::uint64_t most_sequences = 256;

struct CacheSettings {
    std::uint64_t context = 0;  // Over all sequences. Zero is the trained context.
    std::uint64_t parallel = 1;
    std::string key_type = "f16";
    std::string value_type = "f16";
    std::uint64_t ubatch_size = 512;
    bool kv_unified = false;
    bool swa_full = false;
    bool flash_attention = true;
    bool is_on_a_gpu = false;        // CUDA pads some tensors.
    std::uint64_t state_copies = 1;  // One more for each drafted token, which may have to be taken back.
};

struct Cache {
    std::string_view rule = "stated";  // Or the engine whose rule gave the size.
    std::optional<std::uint64_t> build;
    std::optional<CacheSettings> settings;
    std::string summary;  // What the size is for, where an engine has other settings.
    Bytes kv_bytes;
    Bytes state_bytes;
    Bytes total_bytes;
    std::vector<Bytes> layer_bytes;  // Of the model, without its drafts.
};

// One model's cache under any settings.
struct CacheRule {
    std::function<Result<Cache>(const CacheSettings&)> size;
    Result<std::uint64_t> trained_context;
};

// For a model whose cache no proven rule covers.
[[nodiscard]] inline Refused refuse_unproven(std::string_view path, std::string_view cause) {
    return refuse_and_advise(Code::unsupported, path, cause, "State the cache's size with --cache-bytes.");
}

}  // namespace loadproof
