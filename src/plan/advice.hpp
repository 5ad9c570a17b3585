#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace loadproof {

// For a plan that is not admitted: why a room is unknown, and what would help.
[[nodiscard]] std::vector<std::string> advice_on(const Plan& plan, const Machine& machine);

}  // namespace loadproof
