#include "nights/merge.hpp"

namespace loadproof::nights {
namespace {

using runner::Finding;
using enum Finding::Status;

bool are_one_fault(const Finding& left, const Finding& right) {
    return left.group == right.group && left.symptom() == right.symptom();
}

Finding* twin_among(std::vector<Finding>& findings, const Finding& finding) {
    const auto found = std::ranges::find_if(findings, std::bind_front(are_one_fault, std::cref(finding)));
    return found == findings.end() ? nullptr : &*found;
}

void add_counts(State& sum, const State& shard) {
    sum.runs.insert(sum.runs.end(), shard.runs.begin(), shard.runs.end());
    if (sum.subject.empty()) sum.subject = shard.subject;
    for (const std::string& name : shard.lost) {
        sum.result.gaps.push_back(fmt::format(
            "a shard failed with the finding {}, whose folder is gone: copy findings/ with its summary", name));
    }
    sum.result.seed = shard.result.seed;
    sum.result.estimator = shard.result.estimator;
    sum.result.cases += shard.result.cases;
    for (const std::string& gap : shard.result.gaps) {
        if (std::ranges::count(sum.result.gaps, gap) == 0) sum.result.gaps.push_back(gap);
    }
    std::vector<runner::PropertyResult>& all = sum.result.properties;
    for (const runner::PropertyResult& each : shard.result.properties) {
        auto same = std::ranges::find(all, each.name, &runner::PropertyResult::name);
        if (same == all.end()) same = all.insert(all.end(), {.name = each.name, .statement = each.statement});
        same->cases += each.cases;
        same->failures += each.failures;
        same->known_failures += each.known_failures;
        same->unanswered += each.unanswered;
        if (same->why_unanswered.empty()) same->why_unanswered = each.why_unanswered;
    }
}

// They go through the buckets in the order in which one whole run would have met them.
std::vector<Finding> failing_among(std::vector<Finding> all) {
    std::erase_if(all, std::not_fn(&Finding::fails_the_run));
    std::ranges::stable_sort(all, {}, &Finding::cases_before);
    runner::Buckets buckets;
    for (Finding finding : all) {
        finding.status.reset();
        buckets.add(std::move(finding));
    }
    std::vector<Finding> findings;
    for (const Finding* each : buckets.findings()) {
        Finding& finding = findings.emplace_back(*each);
        finding.status = fresh;
        for (const Finding& other : all) {
            if (!are_one_fault(finding, other)) continue;
            finding.first_seen = std::min(finding.first_seen, other.first_seen);
            if (other.status == still) finding.status = still;
        }
    }
    return findings;
}

// A finding is replayed with the command of the first of these that knows its property.
void keep_subjects(State& sum, const std::vector<State>& shards, const State& into) {
    const auto keep_those_of = [&sum](const State& state) {
        for (const Finding& finding : state.result.findings)
            sum.other_subjects.try_emplace(finding.property, state.subject_for(finding.property));
    };
    std::ranges::for_each(shards, keep_those_of);
    keep_those_of(into);
    std::erase_if(sum.other_subjects, [&sum](const auto& each) { return each.second == sum.subject; });
}

void take_in_earlier(State& sum, const State& into) {
    std::vector<Finding>& findings = sum.result.findings;
    const bool is_the_same_night =
        std::ranges::any_of(sum.runs, [&](const Run& run) { return std::ranges::count(into.runs, run) > 0; });
    for (const Finding& earlier : into.result.findings) {
        Finding* twin = twin_among(findings, earlier);
        if (twin == nullptr || !twin->path.empty()) {
            // No shard has replayed it or met it again, which does not show that it is fixed.
            Finding& kept = findings.emplace_back(earlier);
            if (kept.status == fresh && !is_the_same_night) kept.status = still;
            continue;
        }
        twin->path = earlier.path;
        twin->example = earlier.example;
        twin->failure = earlier.failure;
        twin->first_seen = std::min(twin->first_seen, earlier.first_seen);
        const bool was_failing = earlier.status == still || (earlier.status == fresh && !is_the_same_night);
        if (twin->status == fresh && was_failing) twin->status = still;
    }
}

}  // namespace

State merged(const std::vector<State>& shards, const State& into) {
    State sum;
    std::vector<Finding> all;
    for (const State& shard : shards) {
        // A state that is named twice must not count twice.
        if (!shard.runs.empty() && std::ranges::count(sum.runs, shard.runs.front()) > 0) continue;
        add_counts(sum, shard);
        all.insert(all.end(), shard.result.findings.begin(), shard.result.findings.end());
    }
    std::vector<Finding>& findings = sum.result.findings = failing_among(all);
    for (const Finding& other : all) {
        if (!other.fails_the_run() && twin_among(findings, other) == nullptr) findings.push_back(other);
    }
    for (Finding& finding : findings) finding.path.clear();
    take_in_earlier(sum, into);
    keep_subjects(sum, shards, into);
    runner::sort_by_harm(findings);
    return sum;
}

}  // namespace loadproof::nights
