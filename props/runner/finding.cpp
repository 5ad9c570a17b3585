#include "runner/finding.hpp"

#include <algorithm>

#include "case_file/validity.hpp"
#include "os/interrupt.hpp"
#include "runner/likeness.hpp"

namespace loadproof::runner {

namespace {

// Null where there is no damage among them.
const cases::DamageFacts* damage_among(const Traits& traits) {
    const auto* found =
        std::ranges::find_if(cases::all_damages, [&](auto& each) { return traits[cases::trait_of(each.kind)]; });
    return found == cases::all_damages.end() ? nullptr : found;
}

bool are_alike(const cases::DamageFacts& left, const cases::DamageFacts& right) {
    return left.refusal == right.refusal && left.scope == right.scope;
}

// What interrupted downloads and clones leave, the commonest first.
constexpr std::array common_damages{cases::DamageKind::shard_missing,         cases::DamageKind::part_missing,
                                    cases::DamageKind::shard_one_byte_short,  cases::DamageKind::part_one_byte_short,
                                    cases::DamageKind::shard_is_a_pointer,    cases::DamageKind::part_is_a_pointer,
                                    cases::DamageKind::shard_dangling_link,   cases::DamageKind::index_cut_short,
                                    cases::DamageKind::numbered_shard_missing};

std::size_t rarity_of(cases::DamageKind kind) {
    const auto* found = std::ranges::find(common_damages, kind);
    if (found == common_damages.end()) return common_damages.size() + std::to_underlying(kind);
    return static_cast<std::size_t>(found - common_damages.begin());
}

// A subject that skips whatever is no file skips a FIFO too, but its users will meet a missing shard.
void name_by_commonest_damage(Finding& finding, const Property& property, const Isolation& isolation) {
    const cases::DamageFacts& drawn = finding.example.damage->facts();
    std::vector others(cases::all_damages.begin(), cases::all_damages.end());
    std::erase_if(
        others, [&](auto& each) { return each.scope != drawn.scope || rarity_of(each.kind) >= rarity_of(drawn.kind); });
    std::ranges::sort(others, {}, [](const cases::DamageFacts& each) { return rarity_of(each.kind); });
    for (const cases::DamageFacts& other : others) {
        const bool are_both_absences = other.kind == cases::DamageKind::shard_missing && drawn.refusal == "not_a_file";
        Case changed = finding.example;
        changed.damage->kind = other.kind;
        if (!are_alike(other, drawn) && !are_both_absences) continue;
        if (!cases::check_validity(changed) || !property.recipe.admits(changed)) continue;
        const Outcome outcome = run_in_isolation(property, changed, isolation);
        if (outcome || outcome.error().fault != finding.failure.fault) continue;
        if (!are_alike(other, drawn) && outcome.error().got != finding.failure.got) continue;
        finding.other_damages.set(cases::trait_of(drawn.kind));
        finding.example = std::move(changed);
        finding.failure = outcome.error();
        return;
    }
}

int tier_of(const Finding& finding) {
    const Failure& failure = finding.failure;
    // Of a machine it is too much that admits a launch, as it is too little of a model.
    if (finding.example.machine() != nullptr && failure.fault == Fault::undercount) return 2;
    if (finding.example.machine() != nullptr && failure.fault == Fault::overcount) return 0;
    if (failure.fault <= Fault::undercount) return 0;
    if (const cases::DamageFacts* damage = damage_among(finding.causes)) {
        const bool is_too_small = failure.fault == Fault::fail_open && failure.got < failure.expected;
        return is_too_small && rarity_of(damage->kind) < common_damages.size() ? 1 : 4;
    }
    const bool is_loud =
        failure.fault == Fault::crash || failure.fault == Fault::timeout || failure.fault >= Fault::false_refusal;
    return is_loud ? 3 : 2;
}

bool is_the_plainest(const Case& example, const cases::Recipe& recipe) {
    const bool is_of_another_kind =
        example.manifest() != nullptr || (example.body() != nullptr && example.decoder->architecture != "llama");
    return !is_of_another_kind && cases::shrink_case({example}, recipe, 3, [](const Case&) { return true; }) == example;
}

// Thousands of a real model's headers would not fit in memory.
bool is_small(const Case& example) {
    if (example.manifest() == nullptr) return cases::size_of(example).files <= 200;
    std::size_t held = 0;
    for (const cases::ListedFile& file : example.manifest()->files) held += cases::render(file).head.size();
    return held <= 65'536;
}

}  // namespace

bool Symptom::is_within(const Traits& traits) const {
    const Traits needed_features = causes & ~cases::all_damage_traits();
    if ((needed_features & ~traits).any()) return false;
    const cases::DamageFacts* needed = damage_among(causes);
    const cases::DamageFacts* present = damage_among(traits);
    return needed == nullptr || (present != nullptr && are_alike(*needed, *present));
}

bool Symptom::accounts_for(const Symptom& other) const {
    if (!is_within(other.causes)) return false;
    if (fault == other.fault) return true;
    if (causes.none()) return false;  // It would hide every other class of failure.
    const bool has_the_same_causes = other.is_within(causes);
    if (has_the_same_causes) return fault < other.fault;  // The more harmful stands.
    return true;
}

void sort_by_harm(std::vector<Finding>& findings) {
    std::ranges::stable_sort(findings, {}, [](const Finding& each) {
        const double of_one_hit = each.impact.worst_ratio ? std::min(each.impact.worst_error(), 1.0) : 1;
        const cases::DamageFacts* damage = damage_among(each.causes);
        const std::size_t rarity = damage != nullptr ? std::min(rarity_of(damage->kind), common_damages.size()) : 0;
        const double harm = each.harm ? static_cast<double>(each.harm->bytes()) : 0;
        const bool admits_too_much = each.failure.fault == Fault::false_admission;
        // A slight harm must not hide an undercount that no published shape happens to show.
        const bool is_slight = harm < static_cast<double>((64_MiB).count());
        const bool comes_late = is_slight && (each.harm || tier_of(each) > 0);
        return std::tuple(!each.fails_the_run(), !admits_too_much, comes_late, -harm, tier_of(each), each.failure.fault,
                          rarity, -of_one_hit * static_cast<double>(each.impact.hits), each.property,
                          cases::names_of(each.causes));
    });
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
                    const Isolation& isolation, const Inquiry& inquiry) {
    const Case& example = failing.example;
    Finding finding = first_sight_of(property, example, failure);
    finding.origin = Finding::Origin::campaign;
    const auto is_alike = [&](const Case& candidate, Outcome outcome) {
        if (outcome || outcome.error().fault != failure.fault) return false;
        if (example.manifest() != nullptr && !have_like_words(failure, outcome.error())) return false;
        if (inquiry.is_another_fault && inquiry.is_another_fault(candidate, outcome.error())) return false;
        finding.failure = std::move(outcome.error());
        return true;
    };
    const auto fails_afresh = [&](const Case& candidate) {
        return is_alike(candidate, run_in_isolation(property, candidate, isolation));
    };

    // A subject that is another process already may be slow to start, so it is kept for the search.
    std::vector<Case> in_vain;
    const Consistency consistency(example);
    const auto still_fails = [&](const Case& candidate) {
        if (is_interrupted()) throw Interrupted();
        if (std::ranges::count(in_vain, candidate) > 0 || !consistency.is_kept_by(candidate)) return false;
        const bool fails = property.asks_another_process()
                               ? is_alike(candidate, run_case(property, candidate).outcome())
                               : fails_afresh(candidate);
        if (!fails && is_small(candidate)) in_vain.push_back(candidate);
        if (fails && inquiry.improved) inquiry.improved(first_sight_of(property, candidate, finding.failure));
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
    if (!finding.is_confirmed) return finding;
    if (inquiry.names_the_commonest_damage && finding.example.damage && failure.fault != Fault::timeout)
        name_by_commonest_damage(finding, property, isolation);
    finding.causes = cases::causes_among(cases::traits_of(finding.example)) & ~property.incidental;
    // No published shape is without these.
    if (property.recipe.published == cases::Recipe::Published::only)
        finding.causes &= ~cases::traits_of(cases::plainest_published(finding.example.format())) &
                          ~cases::traits_from({cases::Feature::short_of_trained});
    finding.is_plainest = finding.causes.none() && is_the_plainest(finding.example, property.recipe);
    return finding;
}

}  // namespace loadproof::runner
