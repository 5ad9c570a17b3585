// What a matrix takes once the kernel for this GPU has repacked it.
#pragma once

#include "engines/vllm/setup.hpp"
#include "engines/vllm/stored_weights.hpp"

namespace loadproof::vllm {

// `shard` is one rank's part of a weight. The size is that of one of its copies.
[[nodiscard]] Result<Tally> loaded_bytes_of(const Weight& shard, const ServedModel& model, const Setup& setup);

// What the kernel keeps beside all the copies.
[[nodiscard]] Tally kept_beside(const Weight& shard, const ServedModel& model, const Setup& setup);

}  // namespace loadproof::vllm
