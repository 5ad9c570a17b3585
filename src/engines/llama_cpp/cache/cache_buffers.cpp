// Restates llama_kv_cache::llama_kv_cache in src/llama-kv-cache.cpp, llama_memory_recurrent::llama_memory_recurrent in
// src/llama-memory-recurrent.cpp, and ggml_backend_cuda_buffer_type_get_alloc_size in ggml/src/ggml-cuda/ggml-cuda.cu.
#include "engines/llama_cpp/cache/cache_buffers.hpp"

#include <bit>
#include <numeric>

namespace loadproof::llama_cpp {
namespace {

constexpr std::size_t first_state = std::to_underlying(Store::state);

}  // namespace

Tally CacheBuffers::kv() const { return std::reduce(contents.begin(), contents.begin() + first_state); }

Tally CacheBuffers::state() const { return std::reduce(contents.begin() + first_state, contents.end()); }

CacheBuffers& CacheBuffers::operator+=(const CacheBuffers& other) {
    std::ranges::transform(contents, other.contents, contents.begin(), std::plus());
    std::ranges::transform(rotations, other.rotations, rotations.begin(), std::plus());
    return *this;
}

Tally bytes_on_a_gpu(const ElementType& type, std::uint64_t row_length, Tally bytes) {
    constexpr std::uint64_t kernel_row = 512;
    const std::uint64_t over = row_length % kernel_row;
    if (type.block_elements > 1 && over > 0) bytes += type.bytes_of(kernel_row - over);
    return round_up(bytes, 128_B);
}

CacheLayout::CacheLayout(const CacheShape& shape, const CacheSettings& settings)
    : shape_(&shape),
      settings_(&settings),
      layers_(shape.layers),
      key_type_(ggml_type(settings.key_type)),
      value_type_(ggml_type(settings.value_type)),
      cells_(cells_of(shape, settings)) {
    for (const LayerCache& layer : layers_)
        widest_values_ = std::max(widest_values_, layer.kv_heads * layer.value_length);
}

CacheBuffers CacheLayout::of(const LayerCache& layer) const {
    CacheBuffers buffers = layer.compresses ? mirror_for(layer) : CacheBuffers();
    if (layer.kv_heads > 0) {
        add_rows(buffers, layer.slides ? Store::sliding : Store::full,
                 {layer.kv_heads, layer.key_length, shape_->caches_values ? layer.value_length : 0},
                 layer.slides ? cells_.sliding : cells_.full);
    }
    if (layer.indexer_length > 0) {
        add_rows(buffers, Store::indexer,
                 {1, layer.indexer_length, shape_->indexer_caches_values ? layer.value_length : 0}, cells_.full);
    }
    if (layer.has_state) {
        for (const Bytes state : {shape_->convolution_state, shape_->recurrent_state, layer.ngram_state})
            add_floats(buffers, Store::state, state.count() / sizeof(float), 1);
    }
    if (layer.compresses) add_compressors(buffers, layer);
    return buffers;
}

CacheBuffers CacheLayout::mirror_for(const LayerCache& layer) const {
    // V4.1 keeps the indexer's key in the compressed row. V4 has rows of their own for it, at its first ratio.
    const bool is_one_row = shape_->compression == Compression::shared_by_layers;
    const std::uint64_t cells = cells_.compressed_by(layer.compression);
    CacheBuffers buffers;
    add_rows(buffers, layer.has_the_first_ratio() ? Store::compressed : Store::compressed_otherwise,
             {.key_length = layer.key_length + (is_one_row ? shape_->indexer_key_length : 0)}, cells);
    if (!is_one_row && layer.has_the_first_ratio())
        add_rows(buffers, Store::indexer, {.key_length = shape_->indexer_key_length}, cells);
    return buffers;
}

// Each holds the tokens of a row that is not yet whole, and their scores. At a ratio of four, rows overlap by half.
void CacheLayout::add_compressors(CacheBuffers& buffers, const LayerCache& layer) const {
    const std::uint64_t overlap = layer.compression == 4 ? 2 : 1;
    const auto add = [&](Store store, std::uint64_t length) {
        add_floats(buffers, store, length * overlap, layer.compression * overlap);
        add_floats(buffers, store, length * overlap, layer.compression * overlap);
    };
    add(layer.has_the_first_ratio() ? Store::compressor : Store::other_compressor, layer.key_length);
    if (overlap > 1) add(Store::indexer_compressor, shape_->indexer_key_length);
}

void CacheLayout::add_rows(CacheBuffers& buffers, Store store, Heads heads, std::uint64_t cells) const {
    const std::uint64_t rows = cells * cells_.streams;
    Tally& bytes = buffers.contents.at(std::to_underlying(store));
    bytes += tensor_bytes(*key_type_, heads.count * heads.key_length, rows);

    // Without flash attention the values are transposed, and every layer's are as wide as the widest.
    const bool is_widened = !settings_->flash_attention && store != Store::indexer;
    if (heads.value_length > 0)
        bytes += tensor_bytes(*value_type_, is_widened ? widest_values_ : heads.count * heads.value_length, rows);
    buffers.rotations.at(std::to_underlying(store)) += rotation_bytes(store, heads);
}

void CacheLayout::add_floats(CacheBuffers& buffers, Store store, std::uint64_t row_length, std::uint64_t rows) const {
    const std::uint64_t copies = settings_->parallel * settings_->state_copies;
    buffers.contents.at(std::to_underlying(store)) += tensor_bytes(*ggml_type("f32"), row_length, rows * copies);
}

// Quantised keys and values are rotated before they are stored, where all of a store's heads have one length.
Tally CacheLayout::rotation_bytes(Store store, Heads heads) const {
    constexpr std::uint64_t smallest = 64;
    const auto is_rotated = [&](const ElementType& type, std::uint64_t length, std::uint64_t LayerCache::* of_a_layer) {
        if (type.block_elements == 1 || length == 0) return false;
        if (store != Store::full && store != Store::sliding) return length % smallest == 0;
        const auto is_alike = [&](const LayerCache& other) {
            const bool shares_the_store = other.kv_heads > 0 && other.slides == (store == Store::sliding);
            return !shares_the_store || other.*of_a_layer == length;
        };
        return layers_.front().*of_a_layer % smallest == 0 && std::ranges::all_of(layers_, is_alike);
    };
    const bool is_like_an_indexer = shape_->indexer_is_always_rotated && heads.key_length == shape_->indexer_key_length;
    Tally elements;
    if (is_like_an_indexer || is_rotated(*key_type_, heads.key_length, &LayerCache::key_length)) {
        const std::uint64_t side = std::max(heads.key_length & -heads.key_length, smallest);  // A power of two.
        elements += Tally(side) * side;
    }
    if (is_rotated(*value_type_, heads.value_length, &LayerCache::value_length)) elements += Tally(smallest * smallest);
    return elements * sizeof(float);
}

Tally CacheLayout::tensor_bytes(const ElementType& type, std::uint64_t row_length, std::uint64_t rows) const {
    const Tally bytes = type.bytes_of(row_length) * rows;
    return settings_->is_on_a_gpu ? bytes_on_a_gpu(type, row_length, bytes) : round_up(bytes, 32_B);
}

}  // namespace loadproof::llama_cpp
