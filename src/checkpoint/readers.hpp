#pragma once

#include <memory>
#include <span>
#include <string>

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/selection.hpp"

// Opening the files that were selected, and holding them to each other.
namespace loadproof {

struct OpenShard {
    Shard shard;  // Without tensors so far.
    std::unique_ptr<File> file;
};

// Opens a file of weights in either format, refusing what is only standing in for one.
[[nodiscard]] Result<OpenShard> open_shard(Source& source, const std::string& path, Depth depth, Bytes smallest);

// Refuses once a model's shards have more tensors between them than the limit.
[[nodiscard]] Result<void> count_tensors(const Shard& shard, std::uint64_t& so_far);

// Opens every part, and checks that together they are one whole model.
[[nodiscard]] Result<Checkpoint> read_gguf_checkpoint(Source& source, std::span<const std::string> parts, Depth depth);

// Opens each selected shard and holds it to the index, if there is one.
[[nodiscard]] Result<Checkpoint> read_safetensors_checkpoint(Source& source, Selection selection, Depth depth);

}  // namespace loadproof
