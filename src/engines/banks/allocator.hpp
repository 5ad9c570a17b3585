#pragma once

#include <cstdint>
#include <span>

#include "core/bytes.hpp"
#include "core/immovable.hpp"

namespace loadproof {

struct DeviceBlock {
    std::uint64_t address = 0;
    Bytes bytes;
};

// Hands out memory, and owns it until it is destroyed.
class Allocator : public Immovable {
public:
    [[nodiscard]] virtual Result<DeviceBlock> allocate_device(Bytes bytes) = 0;

    // Zeroed and resident, in pages of its own.
    [[nodiscard]] virtual Result<std::span<char>> map_host(Bytes bytes) = 0;

    // For a whole block from map_host.
    [[nodiscard]] virtual Result<void> pin(std::span<char> block) = 0;
};

}  // namespace loadproof
