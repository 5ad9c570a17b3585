// The tensors that llama.cpp keeps for each layer, by the buffer that they go in.
#pragma once

#include "engines/llama_cpp/cache/cache.hpp"
#include "formats/element_types.hpp"

namespace loadproof::llama_cpp {

// Each is allocated on its own, in every place that has a layer which uses it.
enum class Store : std::uint8_t {
    full,
    sliding,
    indexer,
    compressed,  // DeepSeek-V4 has two ratios. These are the rows of its first, and of its second.
    compressed_otherwise,
    state,  // From here on, the size does not follow the context.
    compressor,
    other_compressor,
    indexer_compressor,
};

inline constexpr auto store_names = std::to_array<std::string_view>(
    {"KV cache", "sliding KV cache", "indexer cache", "compressed cache", "second compressed cache", "recurrent state",
     "compressor state", "second compressor state", "indexer's compressor state"});

struct CacheBuffers {
    std::array<Tally, store_names.size()> contents;
    std::array<Tally, store_names.size()> rotations;  // The matrices by which keys and values are rotated first.

    [[nodiscard]] Tally kv() const;
    [[nodiscard]] Tally state() const;
    CacheBuffers& operator+=(const CacheBuffers& other);
};

// In one of CUDA's buffers, where quantised rows are padded for the kernels and each tensor is aligned.
[[nodiscard]] Tally bytes_on_a_gpu(const ElementType& type, std::uint64_t row_length, Tally bytes);

// For settings that `size_cache` takes, with a context above zero. It points into the shape and the settings.
class CacheLayout {
public:
    CacheLayout(const CacheShape& shape, const CacheSettings& settings);

    [[nodiscard]] CacheBuffers of(const LayerCache& layer) const;

    // The copy of the compressed rows that a layer reads, which it needs where they are made in another place.
    [[nodiscard]] CacheBuffers mirror_for(const LayerCache& layer) const;

    [[nodiscard]] std::uint64_t widest_values() const { return widest_values_; }

private:
    struct Heads {
        std::uint64_t count = 1;
        std::uint64_t key_length = 0;
        std::uint64_t value_length = 0;  // Zero where only keys are kept.
    };

    void add_rows(CacheBuffers& buffers, Store store, Heads heads, std::uint64_t cells) const;
    void add_floats(CacheBuffers& buffers, Store store, std::uint64_t row_length, std::uint64_t rows) const;
    void add_compressors(CacheBuffers& buffers, const LayerCache& layer) const;
    [[nodiscard]] Tally rotation_bytes(Store store, Heads heads) const;
    [[nodiscard]] Tally tensor_bytes(const ElementType& type, std::uint64_t row_length, std::uint64_t rows) const;

    const CacheShape* shape_;
    const CacheSettings* settings_;
    std::span<const LayerCache> layers_;
    const ElementType* key_type_;
    const ElementType* value_type_;
    CacheCells cells_;
    std::uint64_t widest_values_ = 0;
};

}  // namespace loadproof::llama_cpp
