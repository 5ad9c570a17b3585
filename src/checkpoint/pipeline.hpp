#pragma once

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// Whether the folder is a diffusers pipeline, and has no index of its own that would say otherwise.
[[nodiscard]] Result<bool> is_pipeline(Source& source);

// The sum of its components, each by the index rule.
[[nodiscard]] Result<Checkpoint> read_pipeline(Source& source, std::string_view variant, Depth depth);

}  // namespace loadproof
