#pragma once

#include "plan/plan.hpp"

namespace loadproof {

// What cannot even be sized does not fit.
template <std::derived_from<Plan> EnginePlan>
[[nodiscard]] bool is_admitted(const Result<EnginePlan>& plan) {
    return plan && plan->verdict == Verdict::fits;
}

// The plan of the most steps from 1 to `most` that fits, if any does. More steps must never take less memory.
template <class PlanOf>
[[nodiscard]] auto last_that_fits(std::uint64_t most, const PlanOf& plan_of) {
    std::optional<typename std::invoke_result_t<PlanOf, std::uint64_t>::value_type> best;
    for (std::uint64_t least = 1; least <= most;) {
        const std::uint64_t middle = least + ((most - least) / 2);
        if (auto plan = plan_of(middle); is_admitted(plan)) {
            best = std::move(*plan);
            least = middle + 1;
        } else {
            most = middle - 1;
        }
    }
    return best;
}

}  // namespace loadproof
