// What a process can have of a machine, from its physical facts. No file is read.
#pragma once

#include "oracle/truth.hpp"

namespace loadproof::cases {

// Honest readers differ within it, as on whether a cache that is in use gives way.
struct Range {
    std::uint64_t at_least = 0;
    std::uint64_t at_most = 0;
};

// The quantity is one of host_free_bytes, host_total_bytes, device_free_bytes and device_total_bytes.
[[nodiscard]] Range true_range(const PhysicalMachine& machine, std::string_view quantity);

// Each quantity at its most, and as "least_QUANTITY".
[[nodiscard]] Answer true_ranges(const PhysicalMachine& machine);

[[nodiscard]] Traits traits_of(const PhysicalMachine& machine);

}  // namespace loadproof::cases
