#include "runner/buckets.hpp"

#include <algorithm>

#include "runner/generation.hpp"

namespace loadproof::runner {
namespace {

constexpr std::size_t most_counted_again = 50'000;
constexpr double leeway = 4;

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

void Buckets::expect(std::span<const KnownFailure> known, std::span<const Property> properties,
                     const Isolation& isolation) {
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
        if (const auto error = Error::of(outcome.error(), fingerprint_of(entry.witness))) result.errors.add(*error);
        seen_.push_back({.group = property->group, .symptom = entry.symptom, .entry = {true, known_.size() - 1}});
    }
}

std::optional<Buckets::Reach> Buckets::Reach::of(const Failure& failure) {
    const Impact impact = Impact::of(failure);
    if (!impact.worst_ratio) return std::nullopt;
    return Reach{impact.worst_error() * static_cast<double>(*failure.expected), impact.worst_error()};
}

bool Buckets::Reach::covers(const Failure& failure) const {
    const std::optional<Reach> error = of(failure);
    return !error || error->bytes <= leeway * bytes || error->share <= leeway * share;
}

bool Buckets::may_merge(const Symptom& seen, const Symptom& other) const {
    return !is_strict_ || (seen.fault == other.fault && (seen.causes & ~other.causes).none());
}

bool Buckets::is_as_recorded(const Seen& seen, const Sighting& sighting) const {
    const std::optional<Error> error = Error::of(sighting.failure, sighting.fingerprint);
    if (!seen.entry.is_known || !error) return true;
    const auto was_smaller = [&](const KnownResult& known) {
        return known.entry.errors.were_smaller_on_its_case(*error);
    };
    const auto is_recorded = [&](const KnownResult& known) {
        return std::ranges::any_of(known.entry.errors.all(), [&](const Error& each) {
            return each.fingerprint == error->fingerprint && each.got == error->got;
        });
    };
    if (std::ranges::any_of(known_, is_recorded)) return true;
    const Errors& recorded = known_[seen.entry.number].entry.errors;
    return std::ranges::none_of(known_, was_smaller) && (recorded.all().empty() || recorded.cover(*error));
}

bool Buckets::is_worse_than_known(const Sighting& sighting) const {
    bool is_like_one = false;
    for (const Seen& seen : seen_) {
        if (!seen.entry.is_known || seen.group != sighting.group ||
            !seen.symptom.explains(sighting.failure.fault, sighting.traits))
            continue;
        if (is_as_recorded(seen, sighting)) return false;
        is_like_one = true;
    }
    return is_like_one;
}

// The known failures come first, and then the findings that need least.
std::vector<Buckets::Entry> Buckets::explanations_of(const Sighting& sighting) const {
    const Fault fault = sighting.failure.fault;
    std::vector<const Seen*> all;
    for (const Seen& seen : seen_) {
        if (seen.group != sighting.group || !seen.symptom.explains(fault, sighting.traits)) continue;
        if ((seen.reach && !seen.reach->covers(sighting.failure)) || !is_as_recorded(seen, sighting)) continue;
        if (!may_merge(seen.symptom, {fault, sighting.traits})) continue;
        // An error of many bytes that is only a small share may as well be another fault's.
        const std::optional<Reach> error = Reach::of(sighting.failure);
        if (seen.entry.is_known || (seen.reach && (!error || error->bytes <= leeway * seen.reach->bytes)))
            return {seen.entry};
        all.push_back(&seen);
    }
    std::ranges::sort(all, {}, [](const Seen* seen) {
        return std::pair(seen->symptom.causes.count(), seen->symptom.causes.to_string());
    });
    std::vector<Entry> entries;
    for (const Seen* seen : all) {
        if (std::ranges::count(entries, seen->entry) == 0) entries.push_back(seen->entry);
    }
    return entries;
}

std::optional<Buckets::Entry> Buckets::recognise(const Sighting& sighting) const {
    const std::vector<Entry> entries = explanations_of(sighting);
    return entries.empty() ? std::nullopt : std::optional(entries.front());
}

bool Buckets::is_within_reach(const std::string& group, const Failure& failure) const {
    return std::ranges::any_of(seen_, [&](const Seen& seen) {
        return seen.group == group && seen.symptom.fault == failure.fault && seen.reach && seen.reach->covers(failure);
    });
}

bool Buckets::stands_for(const Seen& seen, const Finding& other) const {
    const Symptom symptom = other.symptom();
    if (seen.group != other.group || !seen.symptom.accounts_for(symptom) || !may_merge(seen.symptom, symptom))
        return false;
    if (seen.entry.is_known && other.has_worsened) return false;
    if (seen.symptom.fault == symptom.fault)
        return !seen.reach || symptom.causes.none() || seen.reach->covers(other.failure);

    // A hang is mended in another place than a wrong answer is.
    if (seen.symptom.fault == Fault::timeout || symptom.fault == Fault::timeout) return false;

    // One fault can break the reference's many laws in many ways. In another estimator, two classes are more often two
    // faults.
    if (other.group.empty() || other.example.damage) return true;
    return !other.example.serving && other.example.machine() == nullptr && seen.symptom.causes == symptom.causes;
}

Buckets::Entry Buckets::add(Finding finding) {
    Seen added{.group = finding.group, .symptom = finding.symptom(), .entry = {.number = findings_.size()}};
    if (finding.causes.none() && finding.is_confirmed && !finding.group.empty())
        added.reach = Reach::of(finding.failure);

    const auto earlier = std::ranges::find_if(seen_, [&](const Seen& seen) { return stands_for(seen, finding); });
    const bool is_merged = earlier != seen_.end() && (earlier->entry.is_known || !finding.status);
    if (is_merged) added.entry = earlier->entry;
    const bool is_explained_already = is_merged && earlier->reach && !added.reach;
    if (!is_explained_already) seen_.push_back(added);
    for (const cases::DamageFacts& damage : cases::all_damages) {
        if (!finding.other_damages[cases::trait_of(damage.kind)]) continue;
        Traits& causes = seen_.emplace_back(added).symptom.causes;
        causes = (causes & ~cases::all_damage_traits()).set(cases::trait_of(damage.kind));
    }

    if (!is_merged) {
        findings_.emplace_back(std::move(finding));
        take_over_others(added);
    } else if (!added.entry.is_known) {
        findings_[added.entry.number]->impact.add(finding.impact);
        findings_[added.entry.number]->other_damages |= finding.other_damages;
    }
    count_again();
    return added.entry;
}

void Buckets::take_over_others(const Seen& added) {
    for (std::size_t number = 0; number < added.entry.number; ++number) {
        std::optional<Finding>& other = findings_[number];
        if (!other || other->status || !stands_for(added, *other)) continue;
        findings_.back()->impact.add(other->impact);
        other.reset();
        for (Seen& seen : seen_) {
            if (seen.entry == Entry{.number = number}) seen.entry = added.entry;
        }
        for (auto& [sighting, owner] : counted_) owner = owner == number ? added.entry.number : owner;
    }
}

void Buckets::charge(const Sighting& sighting, std::size_t otherwise) {
    const std::vector<Entry> entries = explanations_of(sighting);
    Finding& finding = *findings_[entries.empty() || entries.front().is_known ? otherwise : entries.front().number];
    Impact impact = Impact::of(sighting.failure, entries.size() > 1);
    if (sighting.failure.fault != finding.failure.fault) impact.worst_ratio.reset();
    if (const auto error = Error::of(sighting.failure, sighting.fingerprint); error && is_strict_)
        impact.errors.add(*error);
    finding.impact.add(impact);
    if ((finding.causes & cases::all_damage_traits()).any())
        finding.other_damages |= sighting.traits & cases::all_damage_traits() & ~finding.causes;
}

void Buckets::count(const Sighting& sighting, Entry entry) {
    if (entry.is_known) {
        ++known_[entry.number].hidden;
        if (const auto error = Error::of(sighting.failure, sighting.fingerprint))
            known_[entry.number].errors.add(*error);
        return;
    }
    charge(sighting, entry.number);
    if (counted_.size() == most_counted_again) return;
    counted_.emplace_back(sighting, entry.number).first.failure.detail = {};
}

void Buckets::count_again() {
    if (counted_.empty() || counted_.size() == most_counted_again) return;
    for (Finding* finding : findings()) finding->impact = {};
    for (const auto& [sighting, owner] : counted_) charge(sighting, owner);
}

std::vector<Finding*> Buckets::findings() {
    std::vector<Finding*> all;
    for (std::optional<Finding>& finding : findings_) {
        if (finding) all.push_back(&*finding);
    }
    return all;
}

}  // namespace loadproof::runner
