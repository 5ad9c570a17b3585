#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/gguf_metadata.hpp"
#include "formats/model_config.hpp"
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

    // Other than the default one.
    [[nodiscard]] bool wants_a_variant() const;
};

// The files that make a model, checked against each other.
struct Checkpoint {
    Format format{};
    Depth depth{};
    bool is_pipeline = false;
    bool has_a_module_list = false;  // It is a sentence-transformers model.
    std::vector<Shard> shards;
    std::optional<SafetensorsIndex> index;
    // Of safetensors. One that is broken is refused only where a number depends on it.
    Result<std::optional<ModelConfig>> config;
    GgufMetadata metadata;                    // The first part's.
    std::optional<std::string> architecture;  // As that gives it.
    std::vector<Warning> warnings;

    // Null where there is none, or it is broken.
    [[nodiscard]] const ModelConfig* usable_config() const { return config && *config ? &**config : nullptr; }

    // Calls `visit(name)` for each tensor that is known: by the headers, or where those were not read by the index.
    template <class Visit>
    void for_each_tensor_name(const Visit& visit) const {
        for (const Shard& shard : shards) {
            for (const Tensor& tensor : shard.live_tensors()) visit(tensor.name);
        }
        if (depth == Depth::headers || !index) return;
        for (const auto& names : index->tensors_by_file) {
            for (const HashedName& name : names) visit(name.text);
        }
    }

    // Takes in the files and the warnings of a component that lies in that folder.
    void add_component(std::string_view folder, Checkpoint component);
};

[[nodiscard]] Result<Checkpoint> read_checkpoint(Source& source, const Choice& choice, Depth depth);

[[nodiscard]] Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint);
// For a checkpoint whose files have been added up, and so are known not to overflow.
[[nodiscard]] Bytes tensor_bytes_of(const Checkpoint& checkpoint);

}  // namespace loadproof
