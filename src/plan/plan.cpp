#include "plan/plan.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/admission.hpp"
#include "plan/advice.hpp"
#include "plan/search.hpp"

namespace loadproof {

Result<Plan> plan_launch(const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
    Plan plan = TRY(place_and_admit(estimate, estimate.cache, machine, options));
    if (options.grow != Grow::nothing) plan = TRY(grown(std::move(plan), estimate, machine, options));
    if (plan.verdict == Verdict::does_not_fit) plan.remedies = remedies_for(plan, estimate, machine, options);
    plan.advice = advice_on(plan, estimate, machine, options);

    // Only now, so that a doubt changes the verdict and nothing else.
    plan.doubts = estimate.doubts();
    std::erase_if(plan.doubts, [&options](Doubt doubt) { return std::ranges::count(options.accepted, doubt) > 0; });
    if (!plan.doubts.empty()) plan.verdict = std::max(plan.verdict, Verdict::undecided);
    return plan;
}

Bytes Pool::shortfall() const {
    const Bytes with_overhead = (need + beyond_reserve).bytes().value_or(need);
    return with_overhead.minus_or_zero(room.at_most.value_or(with_overhead));
}

Verdict Pool::verdict() const {
    if (shortfall() > 0_B) return Verdict::does_not_fit;
    return room.bytes || need == 0_B ? Verdict::fits : Verdict::undecided;
}

const Pool* Plan::pool(std::string_view name) const {
    const auto found = std::ranges::find(pools, name, &Pool::name);
    return found == pools.end() ? nullptr : &*found;
}

std::string_view name_of(Memory memory) {
    return std::to_array<std::string_view>({"device", "pinned", "pageable"}).at(std::to_underlying(memory));
}

std::string_view name_of(Verdict verdict) {
    return std::to_array<std::string_view>({"fits", "undecided", "does_not_fit"}).at(std::to_underlying(verdict));
}

}  // namespace loadproof
