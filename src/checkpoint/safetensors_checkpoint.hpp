#pragma once

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/selection.hpp"

namespace loadproof {

// Opens each selected shard and holds it to the index, if there is one.
[[nodiscard]] Result<Checkpoint> read_safetensors_checkpoint(Source& source, Selection selection, Depth depth);

}  // namespace loadproof
