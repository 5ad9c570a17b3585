#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engines/banks/allocator.hpp"

namespace loadproof::subjects {

// An allocator with hard caps that keeps its own books. Host memory is real, and device memory only an entry. It rounds
// as a driver and a kernel do, with none of the planner's code.
class Ledger final : public Allocator {
public:
    struct Usage {
        std::uint64_t device = 0;
        std::uint64_t host = 0;
        std::uint64_t pinned = 0;
    };

    struct Caps {
        std::uint64_t device = UINT64_MAX;
        std::uint64_t host = UINT64_MAX;
        std::uint64_t pinned = UINT64_MAX;
        std::uint64_t together = UINT64_MAX;
    };

    struct HostBlock {
        std::span<char> memory;
        bool is_pinned = false;
        std::shared_ptr<char> owner;
    };

    Ledger(Caps caps, std::uint64_t page, bool has_device) : caps_(caps), page_(page), has_device_(has_device) {}

    [[nodiscard]] Result<DeviceBlock> allocate_device(Bytes bytes) override;
    [[nodiscard]] Result<std::span<char>> map_host(Bytes bytes) override;
    [[nodiscard]] Result<void> pin(std::span<char> block) override;

    [[nodiscard]] Usage usage() const;
    [[nodiscard]] std::span<const HostBlock> host_blocks() const { return host_blocks_; }

private:
    [[nodiscard]] Result<void> check_caps() const;

    Caps caps_;
    std::uint64_t page_;
    bool has_device_;
    std::uint64_t granules_ = 0;
    std::uint64_t pages_ = 0;
    std::uint64_t pinned_pages_ = 0;
    std::vector<HostBlock> host_blocks_;
};

}  // namespace loadproof::subjects
