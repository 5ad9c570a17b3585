#pragma once

#include "plan/plan.hpp"

namespace loadproof {

// Charges a placement to the machine's pools, and judges them.
[[nodiscard]] Result<Plan> admit(const Estimate& estimate, Placement placement, const Machine& machine,
                                 const PlanOptions& options);

// The same, once it has chosen where the experts go beside this cache.
[[nodiscard]] Result<Plan> place_and_admit(const Estimate& estimate, const std::optional<Cache>& cache,
                                           const Machine& machine, const PlanOptions& options);

}  // namespace loadproof
