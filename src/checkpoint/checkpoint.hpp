#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/gguf_metadata.hpp"
#include "formats/safetensors_index.hpp"
#include "formats/tensor.hpp"
#include "io/source.hpp"

namespace loadproof {

enum class Format : std::uint8_t { safetensors, gguf, table };

// How far to look into each file.
enum class Depth : std::uint8_t { headers, sizes_only };

struct Shard {
    std::string path;
    Bytes bytes;
    bool is_lfs_pointer = false;    // Then `bytes` is what it declares.
    TensorList tensors;             // Empty where headers were not read.
    std::size_t stale_tensors = 0;  // The last so many are not mapped to this file by the index.

    [[nodiscard]] std::span<const Tensor> live_tensors() const {
        return std::span(tensors).first(tensors.size() - stale_tensors);
    }
};

// Which of the models in a folder is meant.
struct Choice {
    std::string file;  // Empty for the folder's only one.
    std::string variant;
};

// The files that make a model, checked against each other.
struct Checkpoint {
    Format format{};
    Depth depth{};
    bool is_pipeline = false;
    std::vector<Shard> shards;
    std::optional<SafetensorsIndex> index;
    GgufMetadata metadata;                    // The first part's.
    std::optional<std::string> architecture;  // As that gives it.
    std::vector<Warning> warnings;
};

[[nodiscard]] Result<Checkpoint> read_checkpoint(Source& source, const Choice& choice, Depth depth);

[[nodiscard]] Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint);
// For a checkpoint whose files have been added up, and so are known not to overflow.
[[nodiscard]] Bytes tensor_bytes_of(const Checkpoint& checkpoint);

}  // namespace loadproof
