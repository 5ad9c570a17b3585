#pragma once

#include "engines/llama_cpp/architectures.hpp"
#include "formats/gguf_metadata.hpp"
#include "formats/model_config.hpp"

namespace loadproof::llama_cpp {

// Reads a config.json, and gathers the GGUF keys that are made of it. It points into the config.
class ConfigKeys {
public:
    using Fallback = std::optional<std::uint64_t>;

    ConfigKeys(const ModelConfig& config, const ModelType& type);

    [[nodiscard]] const ModelConfig& config() const { return *config_; }
    [[nodiscard]] const ModelType& type() const { return *type_; }
    [[nodiscard]] std::uint64_t layers() const { return layers_; }
    [[nodiscard]] const std::vector<std::string>& layer_types() const { return layer_types_; }
    [[nodiscard]] GgufMetadata keys() && { return std::move(keys_); }

    // By that field, or else by the layers' types.
    [[nodiscard]] Result<void> count_layers(std::string_view name);
    void add_layer_type(std::string name) { layer_types_.push_back(std::move(name)); }

    // Refuses a list that is not as long as the model.
    [[nodiscard]] Result<void> check_count(std::string_view list, std::size_t length) const;

    // One figure for the layers of those types, and one for the others.
    [[nodiscard]] GgufMetadata::Counts by_layer(std::string_view types, std::uint64_t theirs,
                                                std::uint64_t others) const;

    // Small enough for two to be multiplied.
    [[nodiscard]] Result<std::uint64_t> given(ModelConfig::Keys names, Fallback fallback = {}) const;

    [[nodiscard]] Result<void> copy(std::string_view key, ModelConfig::Keys names, Fallback fallback = {});
    void set(std::string_view key, GgufMetadata::Content content);
    void set_head_length(std::string_view suffix, std::uint64_t length);

private:
    const ModelConfig* config_;
    const ModelType* type_;
    GgufMetadata keys_;
    std::vector<std::string> layer_types_;
    std::uint64_t layers_ = 0;
};

// Adds the keys of the indexers and the compressors, for the architectures that have them.
[[nodiscard]] Result<void> convert_sparse_attention(ConfigKeys& keys);

// The keys that bear on the cache, as llama.cpp's converter would write them for this model.
[[nodiscard]] Result<GgufMetadata> converted_config(const ModelConfig& config);

}  // namespace loadproof::llama_cpp
