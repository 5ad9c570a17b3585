// Restates llama_model::create_memory in src/llama-model.cpp, and load_arch_hparams in src/models/*.cpp.
#include "engines/llama_cpp/cache/cache_shape.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/cache/layer_parts.hpp"

namespace loadproof::llama_cpp {
namespace {

// Zero where nothing slides.
Result<std::uint64_t> window_of(const ModelKeys& keys, const Sliding& rule) {
    constexpr std::string_view key = "attention.sliding_window";
    if (rule.window == Window::ignored || rule.only_with_layers.value_or(keys.layers()) != keys.layers()) return 0;
    if (rule.window == Window::required) return keys.required(key);
    if (rule.window == Window::with_default) return keys.required(key, rule.cells);
    const std::uint64_t stated = TRY(keys.count(key, rule.window == Window::fixed_unless_zero ? 1 : 0));
    return stated == 0 || rule.window == Window::optional ? stated : rule.cells;
}

Result<PerLayer> sliding_layers(const ModelKeys& keys, const Sliding& rule) {
    constexpr std::string_view key = "attention.sliding_window_pattern";
    if (rule.pattern == Pattern::listed) return keys.per_layer(key);
    PerLayer slides(keys.layers(), 1);
    if (rule.pattern == Pattern::all) return slides;
    if (keys.is_list(key)) return keys.flags_by_layer(key);
    const std::uint64_t period = TRY(keys.count(key, rule.period));
    if (period == 0) return slides;
    const std::uint64_t first_full = rule.pattern == Pattern::all_but_each_first ? 0 : period - 1;
    for (std::uint64_t layer = first_full; layer < slides.size(); layer += period) slides[layer] = 0;
    return slides;
}

// How many layers, from the first, may have a cache of their own.
Result<std::uint64_t> layers_before(Tail tail, const ModelKeys& keys) {
    if (tail == Tail::cached) return keys.layers();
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

Result<std::vector<LayerKind>> layer_kinds(const ModelKeys& keys, const LayerRules& rules, const PerLayer& kv_heads) {
    const MixerRule mixers = rules.mixers;
    constexpr std::string_view recurrent_key = "attention.recurrent_layers";
    const bool obeys_a_list = mixers == MixerRule::by_interval && keys.has(recurrent_key);
    const PerLayer is_listed_recurrent = obeys_a_list ? TRY(keys.per_layer(recurrent_key)) : PerLayer();
    const bool needs_an_interval = mixers == MixerRule::by_interval && (rules.interval > 0 || !obeys_a_list);
    const std::uint64_t interval =
        needs_an_interval ? TRY(keys.required("full_attention_interval", rules.interval)) : 1;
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

Result<std::vector<LayerCache>> layers_with_their_heads(const ModelKeys& keys, const LayerRules& rules,
                                                        bool has_a_window) {
    const ModelKeys::Fallback without_heads = rules.mixers == MixerRule::recurrent ? std::optional(0U) : std::nullopt;
    const PerLayer heads = TRY(keys.per_layer("attention.head_count", without_heads));
    const PerLayer kv_heads =
        keys.has("attention.head_count_kv") ? TRY(keys.per_layer("attention.head_count_kv")) : heads;
    const PerLayer slides = has_a_window ? TRY(sliding_layers(keys, rules.sliding)) : PerLayer(keys.layers());
    const std::vector<LayerKind> kinds = TRY(layer_kinds(keys, rules, kv_heads));
    const std::uint64_t with_a_cache = TRY(layers_before(rules.tail, keys));
    const bool tail_attends = rules.tail == Tail::shared_kv || rules.tail == Tail::past_twenty;

    std::vector<LayerCache> layers;
    for (std::size_t layer = 0; layer < keys.layers(); ++layer) {
        const auto [attends, is_recurrent] = kinds[layer];
        LayerCache& cache = layers.emplace_back(TRY(head_lengths(keys, heads.front(), attends && slides[layer] > 0)));
        cache.heads = heads[layer];
        if (layer >= with_a_cache && tail_attends) {
            cache.borrowed_heads = kv_heads[layer];
            cache.lender = with_a_cache - std::min<std::size_t>(with_a_cache, cache.slides ? 2 : 1);
        }
        if (layer >= with_a_cache) continue;
        cache.has_state = is_recurrent;
        if (!attends) continue;
        if (std::min(cache.key_length, cache.value_length) == 0)
            return refuse(Code::incomplete_metadata, keys.path(), "layer {} attends, with heads of no length", layer);
        cache.kv_heads = kv_heads[layer];
    }
    if (std::ranges::max(kv_heads) == 0 && std::ranges::none_of(layers, &LayerCache::has_state))
        return refuse(Code::incomplete_metadata, keys.path(), "no layer has KV heads or a recurrent state");
    return layers;
}

Result<void> borrow_as_mapped(std::span<LayerCache> layers, const ModelKeys& keys) {
    constexpr std::string_view key = "attention.kv_source_map";
    if (!keys.has(key)) return {};
    const PerLayer sources = TRY(keys.per_layer(key));
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
        if (sources[layer] > layer)
            return refuse(Code::mismatch, keys.path(), "layer {} reads a later one's cache", layer);
        layers[layer].lender = sources[layer];
        if (sources[layer] < layer) layers[layer].borrowed_heads = std::exchange(layers[layer].kv_heads, 0);
    }
    return {};
}

Result<void> add_repeats(std::vector<LayerCache>& layers, const ModelKeys& keys, Repeats rule) {
    if (rule == Repeats::none) return {};
    if (rule == Repeats::a_router) {
        layers.push_back(layers.front());
        layers.back().heads = layers.back().kv_heads = 1;
        return {};
    }
    const bool is_whole = rule == Repeats::all_layers;
    const std::uint64_t first = is_whole ? 0 : TRY(keys.required("loop.start"));
    const std::uint64_t end = is_whole ? layers.size() : TRY(keys.required("loop.end"));
    const std::uint64_t passes = is_whole ? TRY(keys.required("num_loops", 1)) : TRY(keys.required("loop.count"));
    if (first >= end || end > layers.size())
        return refuse(Code::mismatch, keys.path(), "its loop is not within its {}", counted(layers.size(), "layer"));
    if (passes * (end - first) > limits::layers)
        return refuse(Code::over_limit, keys.path(), "its loops make more than {} layers", grouped(limits::layers));
    for (std::uint64_t pass = 1; pass < passes; ++pass) {
        for (std::uint64_t layer = first; layer < end; ++layer) layers.push_back(layers[layer]);
    }
    return {};
}

Result<std::vector<LayerCache>> layers_of(const ModelKeys& keys, const Architecture& architecture, bool has_a_window) {
    const LayerRules& rules = architecture.layers;
    std::vector<LayerCache> layers = TRY(layers_with_their_heads(keys, rules, has_a_window));
    const std::uint64_t with_a_cache = TRY(layers_before(rules.tail, keys));
    TRY(add_indexers(std::span(layers).first(with_a_cache), keys, rules.indexer));
    TRY(add_compression(layers, keys, rules.compression));
    if (rules.mixers == MixerRule::by_interval && rules.indexer.layers != Indexers::none)
        TRY(add_ngram_state(layers, keys));
    if (architecture.has(may_borrow_kv)) TRY(borrow_as_mapped(layers, keys));
    TRY(add_repeats(layers, keys, rules.repeats));
    return layers;
}

}  // namespace

Result<CacheShape> cache_shape_of(const GgufMetadata& metadata) {
    const auto architecture = TRY(metadata.text("general.architecture"));
    if (!architecture) return refuse_unproven(metadata.path(), "it has no general.architecture");
    const Architecture* known = architecture_named(*architecture);
    if (known == nullptr)
        return refuse_unproven(metadata.path(),
                               "no cache rule is proven for the architecture " + excerpt(*architecture));

    const ModelKeys keys = TRY(ModelKeys::of(metadata, *architecture));
    const LayerRules& rules = known->layers;
    CacheShape shape{.path = metadata.path(),
                     .caches_values = rules.compression == Compression::none,
                     .has_flash_attention = !known->has(has_no_flash_attention),
                     .can_take_tokens_back = !known->has(copies_no_state),
                     .indexer_is_always_rotated = rules.indexer.is_always_rotated,
                     .compression = rules.compression};
    shape.trained_context = TRY(keys.count("context_length", 0));
    shape.window = TRY(window_of(keys, rules.sliding));
    if (known->has(may_have_mla)) {
        const std::uint64_t key_length = TRY(keys.count("attention.key_length_mla", 0));
        shape.caches_values = std::min(key_length, TRY(keys.count("attention.value_length_mla", 0))) == 0;
    }
    shape.layers = TRY(layers_of(keys, *known, shape.window > 0));
    TRY(add_state(shape, keys, rules.state));

    constexpr std::string_view indexer_key = "attention.indexer.key_length";
    if (rules.indexer.layers != Indexers::none) shape.indexer_key_length = TRY(keys.count(indexer_key, 0));
    if (rules.compression != Compression::none) shape.indexer_key_length = TRY(keys.required(indexer_key));
    shape.indexer_caches_values =
        rules.indexer.layers == Indexers::past_dense_layers || (shape.caches_values && known->has(indexes_values));
    return shape;
}

Result<CacheShape> mtp_cache_shape_of(const GgufMetadata& metadata) {
    CacheShape shape = TRY(cache_shape_of(metadata));
    const std::string architecture(TRY(metadata.text("general.architecture")).value());
    const LayerRules& rules = architecture_named(architecture)->layers;
    const ModelKeys keys = TRY(ModelKeys::of(metadata, architecture));
    const std::uint64_t trunk = TRY(layers_before(Tail::mtp, keys));
    const bool groups_heads = keys.has("attention.head_count_kv");
    const PerLayer kv_heads = TRY(keys.per_layer(groups_heads ? "attention.head_count_kv" : "attention.head_count"));

    std::vector<LayerCache>& layers = shape.layers;
    const std::uint64_t indexer_length = std::ranges::max(layers, {}, &LayerCache::indexer_length).indexer_length;
    const bool is_patterned = rules.sliding.period > 0 && !keys.is_list("attention.sliding_window_pattern");
    for (std::size_t number = 0; number < layers.size(); ++number) {
        LayerCache& layer = layers[number];
        layer = {.slides = layer.slides && !is_patterned,
                 .key_length = layer.key_length,
                 .value_length = layer.value_length,
                 .heads = layer.heads};
        if (number < trunk || number >= keys.layers()) continue;
        layer.kv_heads = kv_heads[number];
        if (rules.state != StateRule::none) layer.indexer_length = indexer_length;
    }
    if (shape.compression != Compression::none) shape.caches_values = true;
    shape.compression = Compression::none;
    return shape;
}

}  // namespace loadproof::llama_cpp
