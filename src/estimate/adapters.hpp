#pragma once

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// Whether its tensors are all embeddings or heads, which no model can consist of.
[[nodiscard]] bool holds_only_a_models_ends(const Shard& shard);

// Whether it only changes another model's weights, as a LoRA does, and so cannot run by itself.
[[nodiscard]] Result<bool> is_adapter(const Checkpoint& checkpoint, Source& source);

// The doubt about an adapter whose base is not counted.
[[nodiscard]] Warning doubt_of_lone_adapter(const Checkpoint& adapter, Source& source);

}  // namespace loadproof
