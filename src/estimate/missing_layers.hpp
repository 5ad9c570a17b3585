#pragma once

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// The doubt, where a model's tensors are numbered by layer and some of the layers that its config gives have none.
[[nodiscard]] std::optional<Warning> doubt_of_missing_layers(const Checkpoint& checkpoint, const ModelConfig& config);

// The same for a GGUF, by its own block_count.
[[nodiscard]] std::optional<Warning> doubt_of_missing_blocks(const Checkpoint& checkpoint);

}  // namespace loadproof
