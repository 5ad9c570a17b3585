#include "runner/finding.hpp"

#include <algorithm>

#include "io/interrupt.hpp"
#include "runner/likeness.hpp"

namespace loadproof::runner {

namespace {

// Empty where there is no damage among them.
std::string_view refusal_due_for(const Traits& traits) {
    for (const cases::DamageFacts& damage : cases::all_damages) {
        if (traits[cases::trait_of(damage.kind)]) return damage.refusal;
    }
    return {};
}

// Thousands of a real model's headers would not fit in memory.
bool is_small(const Case& example) {
    if (example.manifest() == nullptr) return true;
    std::size_t held = 0;
    for (const cases::ListedFile& file : example.manifest()->files) held += cases::render(file).head.size();
    return held <= 65'536;
}

}  // namespace

bool Symptom::is_within(const Traits& traits) const {
    const Traits needed_features = causes & ~cases::all_damage_traits();
    if ((needed_features & ~traits).any()) return false;
    const std::string_view needed_refusal = refusal_due_for(causes);
    return needed_refusal.empty() || needed_refusal == refusal_due_for(traits);
}

bool Symptom::accounts_for(const Symptom& other) const {
    if (!is_within(other.causes)) return false;
    if (fault == other.fault) return true;
    if (causes.none()) return false;  // It would hide every other class of failure.
    const bool has_the_same_causes = other.is_within(causes);
    if (has_the_same_causes) return fault < other.fault;  // The more harmful stands.
    return true;
}

Finding first_sight_of(const Property& property, const Case& example, const Failure& failure) {
    return {.property = property.name,
            .group = property.group,
            .statement = property.statement,
            .example = example,
            .failure = failure,
            .origin = Finding::Origin::shrinking};
}

Finding investigate(const Property& property, const cases::Drawn& failing, const Failure& failure,
                    const Isolation& isolation, const std::function<void(const Finding&)>& improved) {
    const Case& example = failing.example;
    Finding finding = first_sight_of(property, example, failure);
    finding.origin = Finding::Origin::campaign;
    const auto is_alike = [&](Outcome outcome) {
        if (outcome || outcome.error().fault != failure.fault) return false;
        if (example.manifest() != nullptr && !have_like_words(failure, outcome.error())) return false;
        finding.failure = std::move(outcome.error());
        return true;
    };
    const auto fails_afresh = [&](const Case& candidate) {
        return is_alike(run_in_isolation(property, candidate, isolation));
    };

    // A subject that is another process already may be slow to start, so it is kept for the search.
    std::vector<Case> in_vain;
    const Consistency consistency(example);
    const auto still_fails = [&](const Case& candidate) {
        if (is_interrupted()) throw Interrupted();
        if (std::ranges::count(in_vain, candidate) > 0 || !consistency.is_kept_by(candidate)) return false;
        const bool fails = property.asks_another_process() ? is_alike(run_case(property, candidate).outcome())
                                                           : fails_afresh(candidate);
        if (!fails && is_small(candidate)) in_vain.push_back(candidate);
        if (fails && improved) improved(first_sight_of(property, candidate, finding.failure));
        return fails;
    };

    // Each step that keeps a time-out costs the whole wait.
    const std::uint64_t budget =
        std::min<std::uint64_t>(isolation.shrink_steps, failure.fault == Fault::timeout ? 60 : UINT64_MAX);
    finding.example = cases::shrink_case(failing, property.recipe, budget, still_fails);
    finding.is_confirmed = fails_afresh(finding.example);
    if (!finding.is_confirmed && finding.example != example && fails_afresh(example)) {
        finding.example = example;
        finding.is_confirmed = true;
    }
    // The traits of a case that does not fail by itself say nothing.
    if (finding.is_confirmed) finding.causes = cases::causes_among(cases::traits_of(finding.example));
    return finding;
}

}  // namespace loadproof::runner
