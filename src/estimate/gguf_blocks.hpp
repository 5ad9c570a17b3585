#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

struct PlacedTensor {
    const Tensor* tensor = nullptr;
    std::size_t file = 0;

    explicit operator bool() const { return tensor != nullptr; }
};

// What the tensors named "blk.N.*" say about block N's experts.
struct GgufBlock {
    PlacedTensor gate;
    PlacedTensor up;
    PlacedTensor fused_gate_up;
    PlacedTensor down;
    bool has_router = false;
    bool has_feed_forward = false;    // Dense or not.
    bool has_legacy_experts = false;  // One tensor for each expert.

    [[nodiscard]] bool has_experts() const { return gate || up || fused_gate_up || down; }
};

// Every block that has a tensor, by its number. It points into the checkpoint.
[[nodiscard]] std::map<std::uint64_t, GgufBlock> gguf_blocks(const Checkpoint& checkpoint);

// The blocks before the MTP ones, as far as the metadata says so plainly.
[[nodiscard]] std::uint64_t declared_main_blocks(const Checkpoint& checkpoint);

// Blocks that seem to have lost tensors. The counts are still exact for what the file holds.
[[nodiscard]] std::optional<Warning> warn_of_bare_blocks(const Checkpoint& checkpoint);

}  // namespace loadproof
