#pragma once

#include "engines/banks/placement.hpp"
#include "plan/plan.hpp"

namespace loadproof {

struct BankPlan : Plan {
    Placement placement;
    Bytes pinned_bytes;  // Of banks; staging is in neither this nor the registrations.
    std::uint64_t registrations = 0;
    std::optional<Bytes> working_bytes;  // What llama.cpp would take out of the reserve, where that is known.
};

// Places the experts, grows the cache if that is asked, and says what would fit if this does not.
[[nodiscard]] Result<BankPlan> plan_launch(const SizedModel& model, const Machine& machine, const BankLaunch& launch);

}  // namespace loadproof
