#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// Which files make the model, before any of them is opened.
struct Selection {
    Format format{};
    std::vector<std::string> paths;  // With an index, these are its files in its order.
    std::optional<SafetensorsIndex> index;
};

[[nodiscard]] Result<Selection> select_files(Source& source, const Choice& choice);

// The files that a config's transformers_weights names, if it names any.
[[nodiscard]] Result<std::optional<Selection>> select_as_configured(Source& source, const ModelConfig& config);

// For one component of a pipeline. One that lacks the variant has its default files, as in diffusers.
[[nodiscard]] Result<Selection> select_component(Source& source, std::string_view variant);

// A split GGUF's names follow from any one of them.
[[nodiscard]] Result<Selection> select_gguf_parts(Source& source, const std::string& part);

// The one model among a folder's GGUFs, leaving out projectors, adapters and importance matrices.
[[nodiscard]] Result<Selection> select_only_gguf(Source& source, std::span<const std::string> gguf_names);

}  // namespace loadproof
