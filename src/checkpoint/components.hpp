#pragma once

#include "checkpoint/checkpoint.hpp"

// Models that are the sum of several folders.
namespace loadproof {

// In safetensors, or in a format that cannot be sized.
[[nodiscard]] Result<bool> holds_weights(Source& source, const std::string& folder);

// One folder that the file `named_in` makes part of the model, by the index rule.
[[nodiscard]] Result<Checkpoint> read_component(Source& source, const std::string& folder, std::string_view named_in,
                                                std::string_view variant, Depth depth);

// Whether the folder is a diffusers pipeline, and has no index of its own that would say otherwise.
[[nodiscard]] Result<bool> is_pipeline(Source& source);

// The sum of its components, each by the index rule.
[[nodiscard]] Result<Checkpoint> read_pipeline(Source& source, std::string_view variant, Depth depth);

using ReadModel = Result<Checkpoint> (*)(Source& source, const Choice& choice, Depth depth);

// A sentence-transformers model: what `read_main` finds in the folder itself, and each module that has weights.
[[nodiscard]] Result<Checkpoint> read_modules(Source& source, const std::string& variant, Depth depth,
                                              ReadModel read_main);

}  // namespace loadproof
