#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/gguf_metadata.hpp"

namespace loadproof::llama_cpp {

using PerLayer = GgufMetadata::Counts;

// The keys under an architecture's name, as llama.cpp holds them: in 32 bits, and with lists as long as the model.
// Each getter refuses an absent key unless it is told what stands in for it.
class ModelKeys {
public:
    using Fallback = std::optional<std::uint64_t>;

    // It views the metadata.
    [[nodiscard]] static Result<ModelKeys> of(const GgufMetadata& metadata, std::string_view architecture);

    [[nodiscard]] const std::string& path() const { return metadata_->path(); }
    [[nodiscard]] std::uint64_t layers() const { return layers_; }
    [[nodiscard]] bool has(std::string_view key) const { return metadata_->find(full_name(key)) != nullptr; }
    [[nodiscard]] bool is_list(std::string_view key) const;

    [[nodiscard]] Result<std::uint64_t> count(std::string_view key, Fallback fallback = {}) const;
    // The same, and above zero.
    [[nodiscard]] Result<std::uint64_t> required(std::string_view key, Fallback fallback = {}) const;
    // From a list, or from one count for all.
    [[nodiscard]] Result<GgufMetadata::Counts> per_layer(std::string_view key, Fallback fallback = {}) const;
    // The same for a key that is there, and whose list may stop short. The layers past its end have zero.
    [[nodiscard]] Result<GgufMetadata::Counts> flags_by_layer(std::string_view key) const;
    // From a list that may run on past the last layer.
    [[nodiscard]] Result<GgufMetadata::Counts> at_least_one_for_each_layer(std::string_view key) const;
    // Some of the model's layers. Empty where the key is absent.
    [[nodiscard]] Result<GgufMetadata::Counts> layer_numbers(std::string_view key) const;

private:
    [[nodiscard]] const GgufMetadata::Counts* list_at(std::string_view key) const;
    [[nodiscard]] std::string full_name(std::string_view key) const { return prefix_ + std::string(key); }
    [[nodiscard]] Result<std::uint64_t> in_32_bits(std::string_view key, std::uint64_t value) const;

    const GgufMetadata* metadata_ = nullptr;
    std::string prefix_;
    std::uint64_t layers_ = 0;
};

}  // namespace loadproof::llama_cpp
