#pragma once

#include "checkpoint/checkpoint.hpp"
#include "model/model.hpp"

// Signs that a launch may need more than its files: a missing base or layer, or a conversion as they are loaded.
namespace loadproof {

// Whether its tensors are all embeddings or heads, which no model can consist of.
[[nodiscard]] bool holds_only_a_models_ends(const Shard& shard);

// Whether it only changes another model's weights, as a LoRA does, and so cannot run by itself.
[[nodiscard]] Result<bool> is_adapter(const Checkpoint& checkpoint, Source& source);

// The doubt about an adapter whose base is not counted.
[[nodiscard]] Warning doubt_of_lone_adapter(const Checkpoint& adapter, Source& source);

// A draft may be no more than the MTP blocks of the model that it serves, under that model's count of layers.
enum class Standing : std::uint8_t { model, draft };

// The doubt, where a model's tensors are numbered by layer and some of the layers that its config gives have none.
[[nodiscard]] std::optional<Warning> doubt_of_missing_layers(const Model& model, const ModelConfig& config,
                                                             Standing standing);

// The same for each component of a pipeline, by its own config.
[[nodiscard]] Result<std::vector<Warning>> doubts_of_missing_layers_in_components(const Checkpoint& pipeline,
                                                                                  Source& source);

// The same for a GGUF, by its own block_count.
[[nodiscard]] std::optional<Warning> doubt_of_missing_blocks(const Model& model, Standing standing);

// A GGUF's blocks that seem to have lost tensors. The counts are still exact for what the file holds.
[[nodiscard]] std::optional<Warning> warn_of_bare_blocks(const Model& model);

// The doubt, where the weights become a wider type as they are loaded.
[[nodiscard]] std::optional<Warning> doubt_of_widening(const Checkpoint& checkpoint, const ModelConfig& config);

// The doubt about a cache, where only an engine with no rule here loads these files.
[[nodiscard]] Result<std::optional<Warning>> doubt_of_another_engine(const Checkpoint& checkpoint, Source& source);

}  // namespace loadproof
