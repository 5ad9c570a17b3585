#pragma once

#include <span>
#include <string>

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// Opens every part, and checks that together they are one whole model.
[[nodiscard]] Result<Checkpoint> read_gguf_checkpoint(Source& source, std::span<const std::string> parts, Depth depth);

}  // namespace loadproof
