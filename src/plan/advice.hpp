#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace loadproof {

// Why a room is unknown, what would help a plan that is denied, and what could still sink one that fits.
[[nodiscard]] std::vector<std::string> advice_on(const Plan& plan, const Machine& machine);

}  // namespace loadproof
