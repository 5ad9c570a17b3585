#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// What llama.cpp has built into each architecture, and a file's metadata does not say.
namespace loadproof {

// How the key attention.sliding_window is read.
enum class Window : std::uint8_t {
    ignored,
    required,
    optional,           // Absent or zero, nothing slides.
    with_default,       // Absent, it is `cells`.
    fixed_if_given,     // Absent or zero, nothing slides. Otherwise it is `cells`, whatever the key says.
    fixed_unless_zero,  // The same, but absent it is `cells` too.
};

// Which layers slide.
enum class Pattern : std::uint8_t { all_but_each_last, all_but_each_first, listed, all };

struct Sliding {
    Window window{};
    std::uint32_t cells = 0;
    Pattern pattern{};
    std::uint32_t period = 0;  // Unless attention.sliding_window_pattern is a number.
    std::optional<std::uint32_t> only_with_layers;
};

// Which layers attend, and which are recurrent.
enum class MixerRule : std::uint8_t {
    attention,
    recurrent,
    both,
    by_kv_heads,      // A layer with none is recurrent.
    by_feed_forward,  // The same, but a layer with a feed-forward length is neither.
    by_interval,      // Every full_attention_interval-th layer attends.
};

enum class StateRule : std::uint8_t {
    none,
    mamba,
    mamba_with_groups,
    short_convolution,
    rwkv,
    kda,
    linear_attention,
    convolved_heads,     // ZAYA1 keeps the last queries and keys, and half of the last value.
    convolved_channels,  // Inkling keeps the last keys, values and hidden states.
};

// Which of the last layers have no cache of their own. The newer build gives none to MTP layers, but for `cached`.
enum class Tail : std::uint8_t { none, mtp, shared_kv, past_twenty, cached };

// Sparse attention picks its tokens with an indexer, which caches a key for each. These say which layers have one.
enum class Indexers : std::uint8_t {
    none,
    by_glm_version,     // Or as attention.indexer.types lists them. That goes for the next two as well.
    all_unless_listed,  //
    past_dense_layers,  //
    listed,             // None where attention.indexer.top_k is zero.
    all,
};

struct Indexer {
    Indexers layers{};
    std::uint32_t rows_when_pooled = 1;  // A pooling indexer keeps more than the key for each token.
    bool is_always_turned = false;       // Its keys have a rotation matrix in any type.
};

// DeepSeek-V4 keeps a short window in each layer, and beside it one row for several tokens.
enum class Compression : std::uint8_t { none, in_each_layer, shared_by_layers };

// Layers that are run again, each time with a cache of their own.
enum class Repeats : std::uint8_t { none, all_layers, the_core, a_router };

struct Family {
    std::string_view architectures;  // With spaces between.
    Sliding sliding;
    MixerRule mixers{};
    StateRule state{};
    Tail tail{};
    bool may_have_mla = false;
    bool has_flash_attention = true;
    bool may_borrow_kv = false;  // As attention.kv_source_map says.
    std::uint32_t interval = 4;  // Unless full_attention_interval is given. With zero, it must be.
    Indexer indexer;             // Only the newer build gives it a cache.
    Compression compression{};
    Repeats repeats{};
};

// Null for an architecture whose rule has not been proven against llama.cpp.
[[nodiscard]] const Family* family_of(std::string_view architecture);

// Those that both builds have, and those that only the newer one has.
[[nodiscard]] std::span<const Family> all_families();
[[nodiscard]] std::span<const Family> newer_families();
[[nodiscard]] bool is_only_in_the_newer_build(std::string_view architecture);

}  // namespace loadproof
