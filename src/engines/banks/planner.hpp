#pragma once

#include "engines/banks/placement.hpp"
#include "plan/plan.hpp"

namespace loadproof {

struct BankPlan : Plan {
    Placement placement;
    Bytes pinned_bytes;  // Of banks; staging is in neither this nor the registrations.
    std::uint64_t registrations = 0;
};

// Places the experts, grows the cache if that is asked, and says what would fit if this does not.
[[nodiscard]] Result<BankPlan> plan_launch(const Estimate& model, const Machine& machine, const BankLaunch& launch);

}  // namespace loadproof
