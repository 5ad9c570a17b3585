#include "engines/llama_cpp/cache_shape.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "engines/llama_cpp/model_keys.hpp"

namespace loadproof {
namespace {

using PerLayer = GgufMetadata::Counts;

// Zero where nothing slides.
Result<std::uint64_t> window_of(const ModelKeys& keys, const Sliding& rule) {
    constexpr std::string_view key = "attention.sliding_window";
    if (rule.window == Window::ignored || rule.only_with_layers.value_or(keys.layers()) != keys.layers()) return 0;
    if (rule.window == Window::required) return keys.required(key);
    if (rule.window == Window::with_default) return keys.required(key, rule.cells);
    const std::uint64_t stated = TRY(keys.count(key, rule.window == Window::fixed_unless_zero ? 1 : 0));
    return stated == 0 || rule.window == Window::optional ? stated : rule.cells;
}

Result<PerLayer> sliding_layers(const ModelKeys& keys, const Sliding& rule, Build build) {
    constexpr std::string_view key = "attention.sliding_window_pattern";
    if (rule.pattern == Pattern::listed) return keys.per_layer(key);
    PerLayer slides(keys.layers(), 1);
    if (rule.pattern == Pattern::all) return slides;
    // Converters write a list for some of these, and only the newer build takes notice of it.
    if (keys.is_list(key) && build == Build::newer) return keys.flags_by_layer(key);
    const std::uint64_t period = keys.is_list(key) ? rule.period : TRY(keys.count(key, rule.period));
    if (period == 0) return slides;
    const std::uint64_t first_full = rule.pattern == Pattern::all_but_each_first ? 0 : period - 1;
    for (std::uint64_t layer = first_full; layer < slides.size(); layer += period) slides[layer] = 0;
    return slides;
}

// How many layers, from the first, may have a cache of their own.
Result<std::uint64_t> layers_before(Tail tail, const ModelKeys& keys, Build build) {
    if (tail == Tail::none && build == Build::newer) tail = Tail::mtp;
    if (tail == Tail::none) return keys.layers();
    if (tail == Tail::past_twenty) return std::min<std::uint64_t>(keys.layers(), 20);
    const std::string_view key = tail == Tail::mtp ? "nextn_predict_layers" : "attention.shared_kv_layers";
    const std::uint64_t without = TRY(keys.count(key, 0));
    if (without < keys.layers()) return keys.layers() - without;
    return refuse(Code::mismatch, keys.path(), "its {} is {}, of {}", key, without, counted(keys.layers(), "layer"));
}

struct LayerKind {
    bool attends = false;
    bool is_recurrent = false;
};

Result<std::vector<LayerKind>> layer_kinds(const ModelKeys& keys, MixerRule mixers, const PerLayer& kv_heads,
                                           Build build) {
    constexpr std::string_view recurrent_key = "attention.recurrent_layers";
    const bool obeys_a_list = mixers == MixerRule::by_interval && build == Build::newer && keys.has(recurrent_key);
    const PerLayer is_listed_recurrent = obeys_a_list ? TRY(keys.per_layer(recurrent_key)) : PerLayer();
    const std::uint64_t interval =
        mixers == MixerRule::by_interval ? TRY(keys.required("full_attention_interval", 4)) : 0;
    const PerLayer feed_forward =
        mixers == MixerRule::by_feed_forward ? TRY(keys.per_layer("feed_forward_length", 0)) : PerLayer(keys.layers());
    std::vector<LayerKind> kinds(keys.layers());
    for (std::size_t layer = 0; layer < kinds.size(); ++layer) {
        if (feed_forward[layer] > 0) continue;
        bool attends = mixers != MixerRule::recurrent;
        if (mixers == MixerRule::by_kv_heads || mixers == MixerRule::by_feed_forward) attends = kv_heads[layer] > 0;
        if (mixers == MixerRule::by_interval) attends = (layer + 1) % interval == 0;
        if (obeys_a_list) attends = is_listed_recurrent[layer] == 0;
        kinds[layer] = {.attends = attends, .is_recurrent = !attends || mixers == MixerRule::both};
    }
    return kinds;
}

// In elements: the convolution's, and the state proper.
Result<std::pair<Tally, Tally>> state_elements(const ModelKeys& keys, StateRule rule, std::uint64_t heads) {
    const Tally embedding(TRY(keys.required("embedding_length")));
    if (rule == StateRule::rwkv) {
        return std::pair(embedding * TRY(keys.count("token_shift_count", 2)),
                         embedding * TRY(keys.required("wkv.head_size")));
    }
    if (rule == StateRule::short_convolution)
        return std::pair(embedding * (TRY(keys.required("shortconv.l_cache")) - 1), Tally());

    const std::uint64_t past_steps = TRY(keys.required("ssm.conv_kernel")) - 1;
    if (rule == StateRule::kda) {
        const std::uint64_t head = TRY(keys.required("kda.head_dim"));
        return std::pair(Tally(heads) * head * 3 * past_steps, Tally(heads) * head * head);
    }
    const Tally inner(TRY(keys.required("ssm.inner_size")));
    const std::uint64_t state = TRY(keys.required("ssm.state_size"));
    const std::uint64_t groups = rule == StateRule::mamba ? 0 : TRY(keys.count("ssm.group_count"));
    return std::pair((inner + (Tally(state) * 2 * groups)) * past_steps, inner * state);
}

// The first layer's head count decides for all. Without heads there, llama.cpp does not read the lengths.
Result<LayerCache> head_lengths(const ModelKeys& keys, std::uint64_t first_heads, bool is_sliding) {
    LayerCache layer{.slides = is_sliding};
    if (first_heads > 0) {
        const std::uint64_t share = TRY(keys.required("embedding_length")) / first_heads;
        layer.key_length = TRY(keys.count("attention.key_length", share));
        layer.value_length = TRY(keys.count("attention.value_length", share));
    }
    if (is_sliding) {
        layer.key_length = TRY(keys.count("attention.key_length_swa", layer.key_length));
        layer.value_length = TRY(keys.count("attention.value_length_swa", layer.value_length));
    }
    return layer;
}

Result<PerLayer> heads_by_layer(const ModelKeys& keys, const Family& family) {
    return keys.per_layer("attention.head_count",
                          family.mixers == MixerRule::recurrent ? std::optional(0U) : std::nullopt);
}

// A file from before indexers were converted has no length for them, and only the older build loads it.
Result<void> add_indexers(std::span<LayerCache> layers, const ModelKeys& keys) {
    const std::uint64_t key_length = TRY(keys.count("attention.indexer.key_length", 0));
    if (key_length == 0) return {};

    // GLM-5.2 shares an indexer among four layers. Its first files do not say so, and are known by their context.
    constexpr std::uint64_t context_of_glm_5_2 = 1U << 20U;
    constexpr std::uint64_t layers_of_glm_5_2 = 78;
    const bool shares_indexers = TRY(keys.count("context_length", 0)) >= context_of_glm_5_2;
    constexpr std::string_view key = "attention.indexer.types";
    const PerLayer listed_types = keys.has(key) ? TRY(keys.flags_by_layer(key)) : PerLayer();

    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
        bool has_its_own = !shares_indexers || layer < 2 || (layer % 4 == 2 && layer < layers_of_glm_5_2);
        if (!listed_types.empty()) has_its_own = listed_types[layer] > 0;
        if (has_its_own) layers[layer].indexer_length = key_length;
    }
    return {};
}

Result<std::vector<LayerCache>> layer_caches_of(const ModelKeys& keys, const Family& family, bool has_a_window,
                                                Build build) {
    const PerLayer heads = TRY(heads_by_layer(keys, family));
    const PerLayer kv_heads =
        keys.has("attention.head_count_kv") ? TRY(keys.per_layer("attention.head_count_kv")) : heads;
    const PerLayer slides = has_a_window ? TRY(sliding_layers(keys, family.sliding, build)) : PerLayer(keys.layers());
    const std::vector<LayerKind> kinds = TRY(layer_kinds(keys, family.mixers, kv_heads, build));
    const std::uint64_t with_a_cache = TRY(layers_before(family.tail, keys, build));

    std::vector<LayerCache> layers;
    for (std::size_t layer = 0; layer < keys.layers(); ++layer) {
        const auto [attends, is_recurrent] = kinds[layer];
        LayerCache& cache = layers.emplace_back(TRY(head_lengths(keys, heads.front(), attends && slides[layer] > 0)));
        if (layer >= with_a_cache) continue;
        cache.has_state = is_recurrent;
        if (!attends) continue;
        if (std::min(cache.key_length, cache.value_length) == 0)
            return refuse(Code::incomplete_metadata, keys.path(), "layer {} attends, with heads of no length", layer);
        cache.kv_heads = kv_heads[layer];
    }
    if (std::ranges::max(kv_heads) == 0 && std::ranges::none_of(layers, &LayerCache::has_state))
        return refuse(Code::incomplete_metadata, keys.path(), "no layer has KV heads or a recurrent state");
    if (family.has_indexer && build == Build::newer) TRY(add_indexers(std::span(layers).first(with_a_cache), keys));
    return layers;
}

Result<void> add_state(CacheShape& shape, const ModelKeys& keys, const Family& family) {
    if (family.state == StateRule::none) return {};
    const std::uint64_t heads = TRY(heads_by_layer(keys, family)).front();
    const auto [convolution, recurrent] = TRY(state_elements(keys, family.state, heads));
    shape.convolution_state = TRY(exact(convolution * sizeof(float), keys.path(), "a layer's state"));
    shape.recurrent_state = TRY(exact(recurrent * sizeof(float), keys.path(), "a layer's state"));
    return {};
}

}  // namespace

Result<CacheShape> cache_shape_of(const GgufMetadata& metadata) {
    const auto architecture = TRY(metadata.text("general.architecture"));
    if (!architecture) return refuse_unproven(metadata.path(), "it has no general.architecture");
    const Family* family = family_of(*architecture);
    if (family == nullptr)
        return refuse_unproven(metadata.path(),
                               "no cache rule is proven for the architecture " + excerpt(*architecture));

    const ModelKeys keys = TRY(ModelKeys::of(metadata, *architecture));
    CacheShape shape{.path = metadata.path(), .has_flash_attention = family->has_flash_attention};
    shape.trained_context = TRY(keys.count("context_length", 0));
    shape.window = TRY(window_of(keys, family->sliding));
    if (family->may_have_mla) {
        const std::uint64_t key_length = TRY(keys.count("attention.key_length_mla", 0));
        shape.caches_values = std::min(key_length, TRY(keys.count("attention.value_length_mla", 0))) == 0;
    }
    for (const Build build : all_builds)
        shape.layers[build] = TRY(layer_caches_of(keys, *family, shape.window > 0, build));
    TRY(add_state(shape, keys, *family));
    return shape;
}

Refused refuse_unproven(std::string_view path, std::string_view cause) {
    return refuse_and_advise(Code::unsupported, path, cause, "State the cache's size with --cache-bytes.");
}

}  // namespace loadproof
