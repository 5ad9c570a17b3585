#pragma once

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// For safetensors with no index. A second copy of the model is left out where the other is plainly the model, and
// refused where neither is. Variants, and the slices of several ranks, all count.
[[nodiscard]] Result<void> leave_out_copies(Checkpoint& checkpoint);

}  // namespace loadproof
