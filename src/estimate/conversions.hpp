#pragma once

#include "checkpoint/checkpoint.hpp"

// What a safetensors model's config says of the way that it is loaded, where that may take more than our rules count.
namespace loadproof {

// The doubt, where the weights become a wider type as they are loaded.
[[nodiscard]] std::optional<Warning> doubt_of_widening(const Checkpoint& checkpoint, const ModelConfig& config);

// The doubt about a cache, where only an engine with no rule here loads these files.
[[nodiscard]] Result<std::optional<Warning>> doubt_of_another_engine(const Checkpoint& checkpoint, Source& source);

}  // namespace loadproof
