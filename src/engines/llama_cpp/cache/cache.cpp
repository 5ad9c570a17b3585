// Restates llama_init_from_model in src/llama-context.cpp, and llama_kv_cache_iswa::llama_kv_cache_iswa in
// src/llama-kv-cache-iswa.cpp.
#include "engines/llama_cpp/cache/cache.hpp"

#include <algorithm>
#include <functional>

#include "core/text.hpp"
#include "engines/llama_cpp/cache/cache_buffers.hpp"

namespace loadproof::llama_cpp {
namespace {

// kv_cache_types in common/arg.cpp.
constexpr std::string_view cache_types = "f32 f16 bf16 q8_0 q4_0 q4_1 iq4_nl q5_0 q5_1 f8_e4m3";
constexpr std::string_view fp8 = "f8_e4m3";

Result<void> check_settings(const CacheSettings& settings) {
    if (settings.parallel == 0 || settings.parallel > most_sequences)
        return rejected_setting("", fmt::format("there must be 1 to {} sequences", most_sequences));
    if (settings.context > most_context)
        return rejected_setting("", fmt::format("the context must be at most {}", grouped(most_context)));
    if (settings.ubatch_size == 0 || settings.ubatch_size > UINT32_MAX)
        return rejected_setting("", "the ubatch size must be above zero and fit 32 bits");
    return {};
}

Result<const ElementType*> cache_type(std::string_view name) {
    const ElementType* type = ggml_type(name);
    if (type != nullptr && has_word(cache_types, type->name)) return type;
    return rejected_setting("", fmt::format("{} is not among the cache types ({})", excerpt(name), cache_types));
}

Result<void> check_blocks(const CacheShape& shape, const ElementType& type, std::uint64_t head_length) {
    if (type.divides(head_length)) return {};
    return rejected_setting(shape.path, fmt::format("{} has blocks of {}, which do not divide its heads of {}",
                                                    type.name, type.block_elements, head_length));
}

// llama_init_from_model
Result<void> check_types(const CacheShape& shape, const CacheSettings& settings) {
    const ElementType& key_type = *TRY(cache_type(settings.key_type));
    const ElementType& value_type = *TRY(cache_type(settings.value_type));
    if (!shape.has_flash_attention && value_type.block_elements > 1)
        return rejected_setting(shape.path, "a quantised V cache needs flash attention, which this architecture lacks");
    std::vector<LayerCache> layers = shape.layers;
    std::ranges::partition(layers, std::not_fn(&LayerCache::slides));  // A refusal names the full layers' heads first.
    for (const LayerCache& layer : layers) {
        TRY(check_blocks(shape, key_type, layer.key_length));
        TRY(check_blocks(shape, value_type, layer.value_length));
        TRY(check_blocks(shape, key_type, layer.indexer_length));
        if (layer.compresses) TRY(check_blocks(shape, key_type, shape.indexer_key_length));
    }
    if (!shape.caches_values && &key_type != &value_type)
        return rejected_setting(shape.path, "with MLA the keys and the values must be of one type");
    if ((key_type.name == fp8 || value_type.name == fp8) && (!shape.caches_values || shape.indexer_key_length > 0))
        return rejected_setting(shape.path, "MLA and sparse attention cannot read an FP8 cache");
    if (!settings.flash_attention && value_type.block_elements > 1)
        return rejected_setting(shape.path, "a quantised V cache needs flash attention");
    return {};
}

}  // namespace

Refused rejected_setting(std::string_view path, std::string_view cause) {
    return as_the_engines_own(
        refuse_and_advise(Code::unsupported, path, cause, "llama.cpp would not start with these settings."));
}

CacheCells cells_of(const CacheShape& shape, const CacheSettings& settings) {
    const std::uint64_t shares = settings.kv_unified ? 1 : settings.parallel;
    const std::uint64_t cells = in_whole_steps((settings.context + shares - 1) / shares);

    // A compressed cache cannot be shared. Where it is asked to be, each sequence gets the whole context.
    const std::uint64_t streams = shape.compression == Compression::none ? shares : settings.parallel;
    const std::uint64_t in_sight = (shape.window * settings.parallel / streams) + settings.ubatch_size;
    return {streams, cells, settings.swa_full ? cells : std::min(cells, in_whole_steps(in_sight))};
}

Result<Cache> size_cache(std::span<const CacheShape> shapes, CacheSettings settings) {
    if (settings.context == 0) settings.context = TRY(trained_context_of(shapes.front()));
    TRY(check_settings(settings));
    Cache cache{.rule = "llama.cpp", .build = build_number, .settings = settings};
    CacheBuffers sum;
    for (const CacheShape& shape : shapes) {
        TRY(check_types(shape, settings));
        const CacheLayout layout(shape, settings);
        for (const LayerCache& layer : shape.layers) {
            const CacheBuffers buffers = layout.of(layer);
            sum += buffers;
            // A layer that overflows makes the total overflow too.
            if (&shape == shapes.data())
                cache.layer_bytes.push_back((buffers.kv() + buffers.state()).bytes().value_or(0_B));
        }
    }
    cache.total_bytes = TRY(exact(sum.kv() + sum.state(), shapes.front().path, "the cache"));
    cache.kv_bytes = sum.kv().bytes().value();
    cache.state_bytes = sum.state().bytes().value();
    return cache;
}

Result<std::uint64_t> trained_context_of(const CacheShape& shape) {
    if (shape.trained_context > 0) return shape.trained_context;
    return refuse_and_advise(Code::incomplete_metadata, shape.path, "it does not give the trained context",
                             "Give --context a number above zero.");
}

}  // namespace loadproof::llama_cpp
