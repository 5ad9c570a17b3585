#include "runner/casebook.hpp"

#include <algorithm>

namespace loadproof::runner {
namespace {

// Release 0.1 demanded a count for an index that repeats a key. A list that was written then must not fail a run now.
bool is_now_allowed(const KnownFailure& entry) {
    return entry.property.ends_with("_bytes.exact") &&
           entry.symptom.causes[cases::trait_of(cases::Feature::repeated_entry)];
}

}  // namespace

std::string_view name_of(KnownResult::Status status) {
    return std::to_array<std::string_view>({"still_fails", "fixed", "changed", "not_run", "now_allowed"})
        .at(std::to_underlying(status));
}

Casebook::Casebook(std::span<const Property> properties, std::span<const KnownFailure> known, bool is_strict,
                   const Isolation& isolation)
    : is_strict_(is_strict) {
    using enum KnownResult::Status;
    for (const KnownFailure& entry : known) {
        KnownResult& result = known_.emplace_back(KnownResult{.entry = entry});
        if (is_now_allowed(entry)) {
            result.status = now_allowed;
            continue;
        }
        const auto property = std::ranges::find(properties, entry.property, &Property::name);
        if (property == properties.end() || !property->recipe.admits(entry.witness)) continue;

        const Outcome outcome = run_in_isolation(*property, entry.witness, isolation);
        result.status = outcome ? fixed : changed;
        if (outcome || outcome.error().fault != entry.symptom.fault) continue;
        if (entry.got && entry.got != outcome.error().got) continue;
        result.status = still_fails;
        result.entry.got = outcome.error().got;  // A list that did not record it gains it when it is written again.
        seen_.push_back({.group = property->group, .symptom = entry.symptom, .known = known_.size() - 1});
    }
}

Casebook::Entry Casebook::count(const Seen& seen) {
    if (!seen.known) return Entry::finding;
    ++known_[*seen.known].hidden;
    return Entry::known;
}

bool Casebook::may_merge(const Symptom& seen, const Symptom& other) const {
    return !is_strict_ || (seen.fault == other.fault && (seen.causes & ~other.causes).none());
}

std::optional<Casebook::Entry> Casebook::recognise(const Property& property, Fault fault, const Traits& traits) {
    for (const Seen& seen : seen_) {
        if (seen.group == property.group && seen.symptom.explains(fault, traits) &&
            may_merge(seen.symptom, {fault, traits}))
            return count(seen);
    }
    return std::nullopt;
}

Casebook::Entry Casebook::add(Finding finding) {
    Seen added{.group = finding.group, .symptom = finding.symptom()};
    const auto earlier = std::ranges::find_if(seen_, [&](const Seen& seen) {
        return seen.group == added.group && seen.symptom.accounts_for(added.symptom) &&
               may_merge(seen.symptom, added.symptom);
    });
    if (earlier != seen_.end()) {
        added.known = earlier->known;
    } else {
        std::erase_if(findings_, [&](const Finding& other) {
            return other.group == added.group && added.symptom.accounts_for(other.symptom()) &&
                   may_merge(added.symptom, other.symptom());
        });
        const auto fault_of = [](const Finding& each) { return each.failure.fault; };
        const auto place = std::ranges::upper_bound(findings_, finding.failure.fault, {}, fault_of);
        findings_.insert(place, std::move(finding));
    }
    return count(seen_.emplace_back(std::move(added)));
}

}  // namespace loadproof::runner
