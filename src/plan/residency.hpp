#pragma once

#include <optional>

#include "plan/plan.hpp"

namespace loadproof {

// Puts the experts in host banks. Staging is charged to the budget first; then layers turn pageable from the two ends
// in turn, the first layer first, until the rest fits. With no known budget, all are pinned.
[[nodiscard]] Result<Placement> place_in_host_banks(const Banks& banks, const Machine& machine,
                                                    const PlanOptions& options, std::optional<Bytes> pin_budget);

}  // namespace loadproof
