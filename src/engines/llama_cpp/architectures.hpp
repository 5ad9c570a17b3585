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

enum class StateRule : std::uint8_t { none, mamba, mamba_with_groups, short_convolution, rwkv, kda };

// Which of the last layers have no cache of their own.
enum class Tail : std::uint8_t { none, mtp, shared_kv, past_twenty };

struct Family {
    std::string_view architectures;  // With spaces between.
    Sliding sliding;
    MixerRule mixers{};
    StateRule state{};
    Tail tail{};
    bool may_have_mla = false;
    bool has_indexer = false;  // Only the newer build gives it a cache.
    bool has_flash_attention = true;
};

// Null for an architecture whose rule has not been proven against llama.cpp.
[[nodiscard]] const Family* family_of(std::string_view architecture);

[[nodiscard]] std::span<const Family> all_families();

}  // namespace loadproof
