#pragma once

#include "checkpoint/checkpoint.hpp"
#include "engines/llama_cpp/cache.hpp"

namespace loadproof {

// The config.json beside safetensors or, in Mistral's own layout, the params.json. Null where there is neither.
[[nodiscard]] Result<std::optional<ModelConfig>> config_or_params(const Checkpoint& checkpoint, Source& source);

// From a GGUF's keys, or from the config beside safetensors.
[[nodiscard]] Result<CacheShape> read_cache_shape(const Checkpoint& checkpoint, Source& source);

// The same from what has been read already, which leaves out a params.json.
[[nodiscard]] Result<CacheShape> cache_shape_of(const Checkpoint& checkpoint);

// A stated cache stands, but one that is under the rule's may be a slip, such as a unit left out.
[[nodiscard]] std::optional<Warning> warn_of_small_stated_cache(const Checkpoint& checkpoint, Source& source,
                                                                const std::optional<CacheSettings>& settings,
                                                                Bytes stated);

// Whether what --with added runs by itself, with a cache of its own. A projector or an adapter does not.
[[nodiscard]] Result<bool> is_draft_model(const Checkpoint& checkpoint, Source& source, bool may_own_the_config);

}  // namespace loadproof
