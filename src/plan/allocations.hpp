#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace loadproof {

// The model's one block: the weights less what went to host banks. A table has only experts to put there.
[[nodiscard]] Result<Bytes> resident_bytes(const Estimate& estimate, const Placement& placement);

[[nodiscard]] bool is_pinned(const Placement& placement, const BankLayer& layer);

// Everything that a placement allocates, each with what it is charged.
[[nodiscard]] Result<std::vector<Allocation>> list_allocations(const Estimate& estimate, const Placement& placement,
                                                               const Machine& machine);

[[nodiscard]] Tally charged_in(Memory memory, std::span<const Allocation> allocations);

// The driver and the kernel take up to one byte of the host in so many that are pinned, for their own books. That rests
// on one reading, so it is not charged, but there must be memory left for it.
inline constexpr std::uint64_t pinned_bytes_per_overhead_byte = 32;

[[nodiscard]] inline Bytes pinning_overhead(Bytes pinned) {
    return pinned.divided_down(pinned_bytes_per_overhead_byte);
}

}  // namespace loadproof
