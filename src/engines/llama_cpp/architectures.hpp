#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// What llama.cpp has built into each architecture, and a file's metadata does not say.
namespace loadproof::llama_cpp {

// The llama.cpp whose rules these are.
inline constexpr std::string_view commit = "f5e6915";
inline constexpr std::uint64_t build_number = 11739;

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

// Which of the last layers have no cache of their own. With `cached`, even MTP layers have one.
enum class Tail : std::uint8_t { mtp, shared_kv, past_twenty, cached };

// Sparse attention selects its top-k tokens with an indexer, which caches a key for each. These say which layers have
// one.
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
    bool is_always_rotated = false;      // Its keys have a rotation matrix in any type.
};

// DeepSeek-V4 keeps a short window in each layer, and beside it one row for several tokens.
enum class Compression : std::uint8_t { none, in_each_layer, shared_by_layers };

// Layers that are run again, each time with a cache of their own.
enum class Repeats : std::uint8_t { none, all_layers, the_core, a_router };

// What the loader takes of an MTP block that nothing drafts with. Each is more than the one before, but for the bias.
enum class UnusedMtp : std::uint8_t { nothing, router_bias, head, head_and_mlp, head_mlp_and_norms };

struct LayerRules {
    Sliding sliding;
    MixerRule mixers{};
    StateRule state{};
    Tail tail{};
    std::uint32_t interval = 4;  // Unless full_attention_interval is given. With zero, it must be.
    Indexer indexer;
    Compression compression{};
    Repeats repeats{};
    UnusedMtp unused_mtp{};
};

enum Quirk : std::uint16_t {
    may_have_mla = 1U << 0U,
    has_no_flash_attention = 1U << 1U,
    may_borrow_kv = 1U << 2U,    // As attention.kv_source_map says.
    copies_no_state = 1U << 3U,  // So it cannot take back a draft that is turned down.
    indexes_values = 1U << 4U,
    norms_at_the_output = 1U << 5U,  // Its last norm is named token_embd_norm.
    reads_a_table_lazily = 1U << 6U,
    keeps_its_head_on_the_host = 1U << 7U,  // It multiplies by the embeddings where they are.
    has_hyper_connections = 1U << 8U,
    has_parallel_residual = 1U << 9U,  // A layer's attention is still under way during its MLP.
    embeds_for_each_layer = 1U << 10U,
    attends_to_residuals = 1U << 11U,
    reuses_blocks = 1U << 12U,
    slides_without_rope_factors = 1U << 13U,
    overflows_f16 = 1U << 14U,  // Some of its sums would, so it asks for bf16.
    weighs_before_experts = 1U << 15U,
};

// Where its working memory has a proven bound. Those for one GPU pass more between GPUs than any rule here counts, or
// attend in another way without flash attention.
enum class Proof : std::uint8_t { cache_only, one_gpu, any_gpus, with_mtp };

struct Architecture {
    std::string_view name;
    Proof proof{};
    unsigned quirks = 0;
    LayerRules layers;

    [[nodiscard]] bool has(Quirk quirk) const { return (quirks & quirk) != 0; }
};

// How a config.json spells what is particular to its model.
enum class ConfigStyle : std::uint8_t {
    plain,
    windowed,
    gemma3,
    gemma4,
    llama4,
    mla,
    delta_net,
    mamba,
    mamba2,
    nemotron_h,
    granite_hybrid,
    falcon_h1,
    lfm2,
    listed_windows,
    kda,
};

// A config's model_type, and the architecture that llama.cpp's converter makes of it.
struct ModelType {
    std::string_view names;  // With spaces between.
    std::string_view architecture;
    ConfigStyle style{};
    std::uint32_t head_dim = 0;      // What transformers takes an absent one for. Zero is hidden_size over the heads.
    bool may_omit_kv_heads = false;  // Then each head has its own.
};

[[nodiscard]] std::span<const Architecture> all_architectures();
[[nodiscard]] std::span<const ModelType> all_model_types();

// Each is null for one that no rule is proven for.
[[nodiscard]] const Architecture* architecture_named(std::string_view name);
[[nodiscard]] const ModelType* model_type_named(std::string_view name);

}  // namespace loadproof::llama_cpp
