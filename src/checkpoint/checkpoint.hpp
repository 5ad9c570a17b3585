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
    bool is_lfs_pointer = false;  // Then `bytes` is what it declares.
    TensorList tensors;           // Empty where headers were not read.
};

// The files that make a model, checked against each other.
struct Checkpoint {
    Format format{};
    Depth depth{};
    std::vector<Shard> shards;
    std::optional<SafetensorsIndex> index;
    GgufMetadata metadata;  // The first part's.
    std::vector<Warning> warnings;
};

// Reads the model that `named_file` belongs to, or with no name the one in the folder.
[[nodiscard]] Result<Checkpoint> read_checkpoint(Source& source, const std::string& named_file, Depth depth);

[[nodiscard]] Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint);
[[nodiscard]] Result<Bytes> tensor_bytes_of(const Checkpoint& checkpoint);

}  // namespace loadproof
