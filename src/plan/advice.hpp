#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace loadproof {

// Why a room is unknown, what would help a plan that is denied or held back, and which flags had nothing to act on.
[[nodiscard]] std::vector<std::string> advice_on(const Plan& plan, const Estimate& estimate, const Machine& machine,
                                                 const PlanOptions& options);

}  // namespace loadproof
