#pragma once

#include "cache/cache_shape.hpp"
#include "checkpoint/checkpoint.hpp"

namespace loadproof {

// From a GGUF's keys, or from the config.json beside safetensors.
[[nodiscard]] Result<CacheShape> read_cache_shape(const Checkpoint& checkpoint, Source& source);

// Whether what --with added runs by itself, with a cache of its own. A projector or an adapter does not.
[[nodiscard]] Result<bool> is_draft_model(const Checkpoint& checkpoint, Source& source, bool may_own_the_config);

}  // namespace loadproof
