#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace loadproof {

// The model's one block: the weights less what went to host banks. A table has only experts to put there.
[[nodiscard]] Bytes resident_bytes(const Estimate& estimate, const Placement& placement);

[[nodiscard]] bool is_pinned(const Placement& placement, const BankLayer& layer);

// Everything that a placement allocates, each with what it is charged.
[[nodiscard]] Result<std::vector<Allocation>> list_allocations(const Estimate& estimate, const Placement& placement,
                                                               const Machine& machine);

[[nodiscard]] Tally charged_in(Memory memory, std::span<const Allocation> allocations);

// What the driver and the kernel may take of the host for their own books. It rests on one reading, so it is
// not charged.
[[nodiscard]] inline Bytes pinning_overhead(Bytes pinned) { return pinned.divided_down(32); }

}  // namespace loadproof
