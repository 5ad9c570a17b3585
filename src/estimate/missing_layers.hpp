#pragma once

#include "model/model.hpp"

namespace loadproof {

// A draft may be no more than the MTP blocks of the model that it serves, under that model's count of layers.
enum class Standing : std::uint8_t { model, draft };

// The doubt, where a model's tensors are numbered by layer and some of the layers that its config gives have none.
[[nodiscard]] std::optional<Warning> doubt_of_missing_layers(const Checkpoint& checkpoint, const ModelConfig& config,
                                                             Standing standing);

// The same for each component of a pipeline, by its own config.
[[nodiscard]] Result<std::vector<Warning>> doubts_of_missing_layers_in_components(const Checkpoint& pipeline,
                                                                                  Source& source);

// The same for a GGUF, by its own block_count.
[[nodiscard]] std::optional<Warning> doubt_of_missing_blocks(const Model& model, Standing standing);

// A GGUF's blocks that seem to have lost tensors. The counts are still exact for what the file holds.
[[nodiscard]] std::optional<Warning> warn_of_bare_blocks(const Model& model);

}  // namespace loadproof
