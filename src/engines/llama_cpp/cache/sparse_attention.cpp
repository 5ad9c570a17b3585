// Restates llama_kv_cache_dsa::llama_kv_cache_dsa in src/llama-kv-cache-dsa.cpp, and
// llama_kv_cache_dsv4::llama_kv_cache_dsv4 in src/llama-kv-cache-dsv4.cpp.
#include "engines/llama_cpp/cache/layer_parts.hpp"

namespace loadproof::llama_cpp {
namespace {

// GLM-5.2 shares an indexer among four layers. Its first files do not say so, and are known by their context.
Result<PerLayer> indexers_of_glm(const ModelKeys& keys) {
    constexpr std::uint64_t context_of_glm_5_2 = 1U << 20U;
    constexpr std::uint64_t layers_of_glm_5_2 = 78;
    PerLayer has_its_own(keys.layers(), 1);
    if (TRY(keys.count("context_length", 0)) < context_of_glm_5_2) return has_its_own;
    for (std::size_t layer = 2; layer < has_its_own.size(); ++layer)
        has_its_own[layer] = layer % 4 == 2 && layer < layers_of_glm_5_2 ? 1 : 0;
    return has_its_own;
}

Result<PerLayer> layers_with_an_indexer(const ModelKeys& keys, Indexers rule) {
    constexpr std::string_view key = "attention.indexer.types";
    if (rule == Indexers::listed && TRY(keys.count("attention.indexer.top_k", 0)) == 0) return PerLayer(keys.layers());
    if (rule != Indexers::all && keys.has(key)) return keys.flags_by_layer(key);
    if (rule == Indexers::listed) return keys.per_layer(key);
    if (rule == Indexers::by_glm_version) return indexers_of_glm(keys);
    const std::uint64_t dense =
        rule == Indexers::past_dense_layers ? TRY(keys.count("leading_dense_block_count", 0)) : 0;
    PerLayer has_its_own(std::min(dense, keys.layers()));
    has_its_own.resize(keys.layers(), 1);
    return has_its_own;
}

// Qwen's pools only where some layer has a ratio to pool by.
Result<std::uint64_t> rows_of(const ModelKeys& keys, const Indexer& rule) {
    constexpr std::string_view key = "attention.compress_ratios";
    if (rule.layers != Indexers::all || rule.rows_when_pooled == 1) return rule.rows_when_pooled;
    return std::ranges::max(TRY(keys.per_layer(key, 0))) > 0 ? rule.rows_when_pooled : 1;
}

}  // namespace

Result<void> add_indexers(std::span<LayerCache> layers, const ModelKeys& keys, const Indexer& rule) {
    if (rule.layers == Indexers::none) return {};
    constexpr std::string_view key = "attention.indexer.key_length";

    // A GLM from before indexers were converted has no length for them.
    if (rule.layers == Indexers::by_glm_version && TRY(keys.count(key, 0)) == 0) return {};
    const PerLayer has_its_own = TRY(layers_with_an_indexer(keys, rule.layers));
    if (std::ranges::max(has_its_own) == 0) return {};
    const std::uint64_t length = TRY(keys.required(key)) * TRY(rows_of(keys, rule));
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
        if (has_its_own[layer] > 0 && !layers[layer].has_state) layers[layer].indexer_length = length;
    }
    return {};
}

Result<void> add_compression(std::span<LayerCache> layers, const ModelKeys& keys, Compression rule) {
    if (rule == Compression::none) return {};
    const bool is_shared = rule == Compression::shared_by_layers;
    const PerLayer ratios = TRY(keys.at_least_one_for_each_layer("attention.compress_ratios"));
    for (const std::uint64_t source : is_shared ? TRY(keys.layer_numbers("attention.kv_source_layers")) : PerLayer())
        layers[source].compresses = true;

    std::uint64_t ratio_of_the_source = 0;
    for (std::size_t number = 0; number < layers.size(); ++number) {
        LayerCache& layer = layers[number];
        layer.compression = ratios[number];
        if (!is_shared) layer.compresses = layer.compression > 0;
        if (layer.compresses) ratio_of_the_source = layer.compression;
        if (layer.compression == 0 && !layer.compresses) continue;
        const auto known = is_shared ? std::array<std::uint64_t, 2>{2, 1} : std::array<std::uint64_t, 2>{4, 128};
        if (std::ranges::count(known, layer.compression) == 0 || layer.compression != ratio_of_the_source)
            return refuse(Code::mismatch, keys.path(), "llama.cpp cannot compress its layer {} by a ratio of {}",
                          number, layer.compression);
    }
    return {};
}

}  // namespace loadproof::llama_cpp
