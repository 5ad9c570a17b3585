#pragma once

#include "plan/plan.hpp"

namespace loadproof {

using Advice = std::vector<std::string>;

// Why a room is unknown, and what on the machine would help, around what the engine has to say.
[[nodiscard]] Advice advice_on(const Plan& plan, const Machine& machine, const Reserves& reserves,
                               const Advice& of_the_engine = {});

}  // namespace loadproof
