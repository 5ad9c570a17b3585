#include "runner/campaign.hpp"

#include <algorithm>
#include <memory>
#include <thread>

#include "core/text.hpp"
#include "laws/scratch_folder.hpp"
#include "runner/generation.hpp"

namespace loadproof::runner {
namespace {

using Clock = std::chrono::steady_clock;

// Past this, more findings only bury the first ones.
constexpr std::size_t most_findings = 40;

class Campaign {
public:
    Campaign(std::span<const Property> properties, const CampaignOptions& options)
        : properties_(properties),
          options_(options),
          isolation_{.scratch = scratch_.path(), .patience = options.patience},
          workers_(options.jobs) {
        result_.seed = options.seed;
        for (const Property& each : properties)
            result_.properties.push_back({.name = each.name, .statement = each.statement});
    }

    CampaignResult run(const Progress& progress) {
        const Clock::time_point start = Clock::now();
        for (unsigned job = 0; job < options_.jobs; ++job) start_worker(job, 0);
        for (std::uint64_t turn = 0; exists(turn) && !has_found_enough(); ++turn) {
            if (options_.time && Clock::now() - start >= *options_.time) break;
            take(turn);
            if (progress) progress(result_);
        }
        workers_.clear();
        note_gaps();
        std::ranges::stable_sort(result_.findings, {}, [](const Finding& finding) { return finding.failure.fault; });
        return std::move(result_);
    }

private:
    // Turns go round the properties. The workers go round too, offset each lap, so that each gets every property.
    [[nodiscard]] std::size_t property_of(std::uint64_t turn) const { return turn % properties_.size(); }
    [[nodiscard]] std::uint64_t index_of(std::uint64_t turn) const { return turn / properties_.size(); }
    [[nodiscard]] std::size_t job_of(std::uint64_t turn) const {
        return (index_of(turn) + property_of(turn)) % options_.jobs;
    }
    [[nodiscard]] bool exists(std::uint64_t turn) const { return !options_.cases || index_of(turn) < *options_.cases; }

    [[nodiscard]] Generated case_of(std::uint64_t turn) const {
        return generate_case(properties_[property_of(turn)], options_.seed, index_of(turn));
    }

    [[nodiscard]] bool has_found_enough() const {
        return result_.findings.size() >= (options_.fail_fast ? 1 : most_findings);
    }

    void start_worker(std::size_t job, std::uint64_t first_turn) {
        workers_[job] = std::make_unique<Worker>(isolation_, [&](const Worker::Send& send) {
            for (std::uint64_t turn = first_turn; exists(turn); ++turn) {
                if (job_of(turn) != job) continue;
                const auto [example, discards] = case_of(turn);
                CaseReport report = run_case(properties_[property_of(turn)], example);
                report.describe(example);
                report.discards = discards;
                send(report);
            }
        });
    }

    CaseReport report_on(std::uint64_t turn) {
        Worker& worker = *workers_[job_of(turn)];
        // Waking for every report would take a core from the workers.
        if (!worker.has_report()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        const auto received = worker.receive();
        if (received) return *received;

        start_worker(job_of(turn), turn + 1);
        CaseReport report = CaseReport::of_failure(received.error());
        report.describe(case_of(turn).example);
        return report;
    }

    void take(std::uint64_t turn) {
        const Property& property = properties_[property_of(turn)];
        PropertyResult& tally = result_.properties[property_of(turn)];
        const CaseReport report = report_on(turn);
        const Outcome outcome = report.outcome();

        ++tally.cases;
        ++result_.cases;
        if (property.runs_the_loader && report.size.layers > 0 && copies_experts(property, report))
            ++result_.loader_cases;
        result_.census.add(report);
        if (outcome) return;

        ++tally.failures;
        if (is_explained(report.fault, report.traits)) return;
        Finding finding = investigate(property, case_of(turn).example, outcome.error(), isolation_);
        finding.cases_before = tally.cases;
        if (!is_explained(report.fault, finding.causes)) result_.findings.push_back(std::move(finding));
    }

    static bool copies_experts(const Property& property, const CaseReport& report) {
        return !property.recipe.has_launch || report.traits[cases::trait_of(cases::Feature::host_banks)];
    }

    [[nodiscard]] bool is_explained(Fault fault, const Traits& traits) const {
        return std::ranges::any_of(result_.findings,
                                   [&](const Finding& known) { return known.explains(fault, traits); });
    }

    void note_gaps() {
        if (has_found_enough()) return;
        for (const PropertyResult& tally : result_.properties) {
            if (tally.cases == 0) result_.gaps.push_back(tally.name + " ran no case");
        }
        if (!options_.must_reach_everything) return;
        if (const auto absent = result_.census.never_occurred(); !absent.empty()) {
            result_.gaps.push_back("these never occurred: " + listed(absent, 20));
        }
        if (result_.census.discards > result_.cases / 4)
            result_.gaps.emplace_back("the generators discard too many cases");
    }

    std::span<const Property> properties_;
    CampaignOptions options_;
    laws::ScratchFolder scratch_;
    Isolation isolation_;
    std::vector<std::unique_ptr<Worker>> workers_;
    CampaignResult result_;
};

}  // namespace

CampaignResult run_campaign(std::span<const Property> properties, const CampaignOptions& options,
                            const Progress& progress) {
    return Campaign(properties, options).run(progress);
}

}  // namespace loadproof::runner
