#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/buckets.hpp"
#include "runner/census.hpp"
#include "runner/finding_store.hpp"

namespace loadproof::runner {

struct CampaignResult;

// It takes every `count`th case, so the shards of one seed share none.
struct Shard {
    std::uint64_t number = 1;
    std::uint64_t count = 1;

    bool operator==(const Shard&) const = default;
};

struct CampaignOptions {
    std::uint64_t seed = 1;
    Shard shard;
    std::optional<std::uint64_t> cases;  // For each property, over all shards. One of this and `time` is set.
    std::optional<std::chrono::milliseconds> time;
    unsigned jobs = 1;
    bool fail_fast = false;
    bool spares_costly_laws = false;     // Then each takes only one case in its `cost`.
    bool has_an_opening = false;         // Then the fixed cases of each law that has them come before the others.
    bool runs_every_property = false;    // Then a known failure that matches none fails the run.
    bool must_reach_everything = false;  // Then a trait that never occurs fails the run.
    std::chrono::milliseconds patience = Isolation().patience;
    std::uint64_t shrink_steps = Isolation().shrink_steps;
    std::vector<KnownFailure> known;
    bool keeps_a_list = false;  // Known failures are read or will be written.
    FindingStore* store = nullptr;

    // Where a state is kept: the day, what earlier runs found, and what to do with the result so far every few seconds.
    std::string today;
    std::vector<Finding> earlier;
    std::function<void(const CampaignResult&)> keep;
};

struct PropertyResult {
    std::string name;
    std::string statement;
    std::uint64_t cases = 0;
    std::uint64_t failures = 0;
    std::uint64_t known_failures = 0;  // Not among the failures.
    std::uint64_t unanswered = 0;      // Rehearsals that showed nothing, and cases left out because they would hang.
    std::string why_unanswered;        // Of the first such rehearsal.
};

struct CampaignResult {
    std::uint64_t seed = 0;
    Shard shard;
    std::uint64_t cases = 0;
    std::uint64_t loader_cases = 0;  // Those whose experts were really copied.
    std::vector<PropertyResult> properties;
    Census census;
    std::vector<Finding> findings;  // The most harmful first.
    std::vector<KnownResult> known;
    std::string estimator;
    std::vector<std::string> left_out;
    std::vector<std::string> not_understood;  // Formats and quantities in the estimator's hello.
    std::vector<std::string> gaps;            // Why a run with no finding still proves too little.

    bool has_an_answer = false;

    [[nodiscard]] std::size_t failing_findings() const {
        return static_cast<std::size_t>(std::ranges::count_if(findings, &Finding::fails_the_run));
    }
    [[nodiscard]] bool passed() const { return failing_findings() == 0 && gaps.empty(); }
};

// Called after each case. The share is of the cases that were asked for, and zero where only a time was.
using Progress = std::function<void(std::uint64_t cases, std::size_t findings, double share_done)>;

// Cases are judged in parallel but taken in one order, so one seed and case count give one result whatever `jobs` is.
[[nodiscard]] CampaignResult run_campaign(std::span<const Property> properties, const CampaignOptions& options,
                                          const Progress& progress = {});

}  // namespace loadproof::runner
