#include "runner/finding.hpp"

#include "runner/generation.hpp"

namespace loadproof::runner {

Finding investigate(const Property& property, const Case& example, const Failure& failure, const Isolation& isolation) {
    Finding finding{.property = property.name, .statement = property.statement, .example = example, .failure = failure};
    const auto still_fails = [&](const Case& candidate) {
        Outcome outcome = judge_in_isolation(property, candidate, isolation);
        if (outcome || outcome.error().fault != failure.fault) return false;
        finding.failure = std::move(outcome.error());
        return true;
    };

    finding.is_confirmed = still_fails(example);
    if (finding.is_confirmed) {
        // Each step that keeps a time-out costs the whole wait.
        const std::uint64_t budget = failure.fault == Fault::timeout ? 40 : 3000;
        finding.example = shrink_case(example, property.recipe, budget, still_fails);
    }
    finding.causes = cases::causes_among(cases::traits_of(finding.example));
    return finding;
}

}  // namespace loadproof::runner
