// vLLM's cache is one pool of blocks. Layers of a kind form groups, and a block holds a page for each layer of a group.
#pragma once

#include "engines/vllm/setup.hpp"

namespace loadproof::vllm {

class PagedCache {
public:
    [[nodiscard]] static Result<PagedCache> of(const Geometry& geometry, const Setup& setup);

    [[nodiscard]] std::uint64_t block_size() const { return block_size_; }  // In tokens.
    [[nodiscard]] Bytes block_on(std::size_t stage) const { return block_bytes_.at(stage); }

    // The most that one request of that length holds at once.
    [[nodiscard]] std::uint64_t blocks_for(std::uint64_t length) const;
    [[nodiscard]] std::uint64_t state_blocks() const { return state_groups_ * blocks_of_a_state_; }

    // Each stage has as many blocks as the one with the fewest.
    [[nodiscard]] std::uint64_t blocks_in(std::span<const Bytes> budgets) const;

    // vLLM keeps one block for itself.
    [[nodiscard]] bool starts(std::uint64_t length, std::uint64_t blocks) const { return blocks_for(length) < blocks; }
    [[nodiscard]] std::uint64_t longest_in(std::uint64_t blocks, std::uint64_t at_most) const;  // Zero if none starts.

    // What vLLM logs as its KV cache size.
    [[nodiscard]] std::uint64_t tokens_in(std::uint64_t blocks, std::uint64_t length) const;

private:
    std::uint64_t block_size_ = 0;
    std::vector<Bytes> block_bytes_;
    std::uint64_t full_groups_ = 0;
    std::uint64_t sliding_groups_ = 0;
    std::uint64_t state_groups_ = 0;
    std::uint64_t sliding_tokens_ = 0;  // The window, and all that is in flight.
    std::uint64_t blocks_of_a_state_ = 0;
};

}  // namespace loadproof::vllm
