#include "engines/llama_server/cache_buffers.hpp"

namespace loadproof::llama_server {
namespace {

bool is_quantised(const ElementType& type) { return type.block_elements > 1; }

// Quantised keys and values are turned before they are stored, where all of a cache's heads have one length.
Tally rotation_bytes(const LoadedModel& model, const LayerCache& cache, const Settings& settings) {
    constexpr std::uint64_t smallest = 64;
    const auto is_turned = [&](const std::string& type, std::uint64_t LayerCache::* length) {
        const auto is_alike = [&](const LoadedLayer& other) {
            const bool shares_the_cache = other.cache.kv_heads > 0 && other.cache.slides == cache.slides;
            return !shares_the_cache || other.cache.*length == cache.*length;
        };
        return is_quantised(*ggml_type(type)) && cache.*length % smallest == 0 &&
               std::ranges::all_of(model.layers, is_alike);
    };
    Tally elements;
    if (is_turned(settings.cache.key_type, &LayerCache::key_length)) {
        const std::uint64_t side = std::uint64_t{1} << static_cast<unsigned>(std::countr_zero(cache.key_length));
        elements += Tally(side) * side;
    }
    if (model.cache_shape.caches_values && is_turned(settings.cache.value_type, &LayerCache::value_length))
        elements += Tally(smallest * smallest);
    return elements * sizeof(float);
}

}  // namespace

CacheBuffers& CacheBuffers::operator+=(const CacheBuffers& other) {
    full += other.full;
    sliding += other.sliding;
    state += other.state;
    full_rotation += other.full_rotation;
    sliding_rotation += other.sliding_rotation;
    return *this;
}

std::vector<CacheBuffers> cache_buffers_of(const LoadedModel& model, const Settings& settings, bool is_on_a_gpu) {
    const CacheShape& shape = model.cache_shape;
    const CacheCells cells = cells_of(shape, settings.cache);
    const auto tensor_of = [is_on_a_gpu](const ElementType& type, std::uint64_t row, std::uint64_t rows) {
        const Tally bytes = type.bytes_of(row) * rows;
        return is_on_a_gpu ? bytes_on_a_gpu(type, row, bytes) : round_up(bytes, 32_B);
    };
    const ElementType& floats = *ggml_type("f32");

    // Without flash attention the values are transposed, and every layer's are as wide as the widest.
    std::uint64_t widest_values = 0;
    for (const LayerCache& layer : shape.layers.at(Build::newer))
        widest_values = std::max(widest_values, layer.kv_heads * layer.value_length);

    std::vector<CacheBuffers> all;
    for (const LoadedLayer& layer : model.layers) {
        const LayerCache& cache = layer.cache;
        CacheBuffers& buffers = all.emplace_back();
        if (cache.has_state) {
            for (const Bytes state : {shape.convolution_state, shape.recurrent_state})
                buffers.state += tensor_of(floats, state.count() / sizeof(float), settings.cache.parallel);
        }
        if (cache.kv_heads == 0) continue;
        const std::uint64_t rows = cells.streams * (cache.slides ? cells.sliding : cells.full);
        const std::uint64_t values = settings.flash_attention ? cache.kv_heads * cache.value_length : widest_values;
        Tally& kv = cache.slides ? buffers.sliding : buffers.full;
        kv = tensor_of(*ggml_type(settings.cache.key_type), cache.kv_heads * cache.key_length, rows);
        if (shape.caches_values) kv += tensor_of(*ggml_type(settings.cache.value_type), values, rows);
        (cache.slides ? buffers.sliding_rotation : buffers.full_rotation) = rotation_bytes(model, cache, settings);
    }
    return all;
}

}  // namespace loadproof::llama_server
