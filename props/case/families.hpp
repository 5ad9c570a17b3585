#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "case/decoder.hpp"

// The harness's own account of llama.cpp's architectures: how each keeps its cache, and which geometries it can build.
// llama.cpp itself holds this to account, and this the estimator where llama.cpp is not installed.
namespace loadproof::cases {

// clang-format off
enum Behaviour : std::uint32_t {
    // What its geometry may vary in.
    groups_heads = 1U << 0U, any_head_length = 1U << 1U, unlike_values = 1U << 2U, heads_by_layer = 1U << 3U,
    // Its attention is of the DeepSeek kind, and its cache may hold the compressed form.
    low_rank = 1U << 4U, may_compress = 1U << 5U,
    no_flash_attention = 1U << 6U,
    // Which layers slide, where it has a period or a window.
    needs_window = 1U << 7U, fixed_window = 1U << 8U, full_layer_first = 1U << 9U, lists_sliding = 1U << 10U,
    all_slide = 1U << 11U, slides_at_64_layers = 1U << 12U, slides_unasked = 1U << 13U,
    // Which layers have no cache.
    skips_mtp = 1U << 14U, shares_tail = 1U << 15U, shares_past_20 = 1U << 16U,
    // Which are recurrent.
    never_attends = 1U << 17U, both_in_each = 1U << 18U, lists_recurrent = 1U << 19U, lists_feed_forward = 1U << 20U,
    attends_by_period = 1U << 21U,
};
// clang-format on

enum class Recurrence : std::uint8_t { none, mamba, mamba2, delta_net, convolution, rwkv, kda };

struct Family {
    std::string_view architectures;  // With spaces between.
    std::uint32_t behaviours = 0;
    std::uint64_t sliding_period = 0;
    std::uint64_t own_window = 0;
    Recurrence recurrence{};

    [[nodiscard]] bool has(Behaviour behaviour) const { return has_any(behaviour); }
    [[nodiscard]] bool has_any(std::uint32_t some) const { return (behaviours & some) != 0; }
    [[nodiscard]] std::vector<std::string_view> names() const;
};

[[nodiscard]] std::span<const Family> all_families();

// Null for an architecture that must be refused.
[[nodiscard]] const Family* family_of(std::string_view architecture);

[[nodiscard]] bool has_no_attention(std::string_view architecture);

// Which of the two builds of llama.cpp.
enum class Build : std::uint8_t { older, newer };

// Zero where nothing slides.
[[nodiscard]] std::uint64_t true_window(const Decoder& decoder, const Family& family);

// What each layer is, once the architecture has had its say. The decoder's family must be known.
[[nodiscard]] Mixer true_mixer(const Decoder& decoder, std::size_t layer, Build build = Build::older);

[[nodiscard]] std::uint64_t inner_size_of(const Decoder& decoder);

// Empty where the generators cannot write a config.json for it.
[[nodiscard]] std::string_view model_type_of(std::string_view architecture);

}  // namespace loadproof::cases
