#pragma once

#include <memory>
#include <string>

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

struct OpenShard {
    Shard shard;  // Without tensors so far.
    std::unique_ptr<File> file;
};

// Opens a file of weights in either format, refusing what is only standing in for one.
[[nodiscard]] Result<OpenShard> open_shard(Source& source, const std::string& path, Depth depth, Bytes smallest);

// Refuses once a model's shards have more tensors between them than the limit.
[[nodiscard]] Result<void> count_tensors(const Shard& shard, std::uint64_t& so_far);

}  // namespace loadproof
