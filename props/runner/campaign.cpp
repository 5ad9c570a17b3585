#include "runner/campaign.hpp"

#include <algorithm>
#include <memory>
#include <thread>

#include "core/text.hpp"
#include "runner/generation.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::runner {
namespace {

using Clock = std::chrono::steady_clock;

// Past this, more findings only bury the first ones.
constexpr std::size_t most_findings = 40;

// How far --fail-fast looks past a lesser failure, since undercounts come first.
constexpr std::uint64_t turns_to_find_an_undercount = 30;

// A subject that hangs on everything would take the whole wait for every case.
constexpr std::uint64_t most_timeouts = 10;

struct FailedTurn {
    std::uint64_t turn;
    Failure failure;
};

class Campaign {
public:
    Campaign(std::span<const Property> properties, const CampaignOptions& options)
        : properties_(properties),
          options_(options),
          isolation_{.scratch = scratch_.path(), .patience = options.patience, .shrink_steps = options.shrink_steps},
          casebook_(properties, options.known, options.keeps_a_list, isolation_),
          workers_(options.jobs) {
        result_.seed = options.seed;
        for (const Property& each : properties)
            result_.properties.push_back({.name = each.name, .statement = each.statement});
    }

    CampaignResult run(const Progress& progress) {
        const Clock::time_point start = Clock::now();
        for (unsigned job = 0; job < options_.jobs; ++job) start_worker(job, 0);
        for (std::uint64_t turn = 0; exists(turn) && turn <= last_turn_ && !has_found_enough(); ++turn) {
            if (options_.time && Clock::now() - start >= *options_.time) break;
            take(turn);
            if (progress) progress(result_);
        }
        workers_.clear();
        if (first_failure_) {
            result_.findings = {investigated(*first_failure_)};
            if (options_.store != nullptr) options_.store->settle(result_.findings);
        }
        result_.known = casebook_.known();
        note_gaps();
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

    [[nodiscard]] cases::Drawn case_of(std::uint64_t turn) const {
        return generate_case(properties_[property_of(turn)], options_.seed, index_of(turn));
    }

    [[nodiscard]] bool has_found_enough() const {
        const std::size_t enough = options_.keeps_a_list ? cases::all_traits().size() : most_findings;
        return result_.findings.size() >= (options_.fail_fast ? 1 : enough) ||
               (timeouts_ >= most_timeouts && !result_.findings.empty());
    }

    void start_worker(std::size_t job, std::uint64_t first_turn) {
        workers_[job] = std::make_unique<Worker>(isolation_, [&](const Worker::Send& send) {
            for (std::uint64_t turn = first_turn; exists(turn); ++turn) {
                if (job_of(turn) != job) continue;
                const auto [example, choices, discards] = case_of(turn);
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
        const CaseReport report = report_on(turn);
        const Outcome outcome = report.outcome();

        ++result_.properties[property_of(turn)].cases;
        ++result_.cases;
        if (property.runs_the_loader() && report.size.layers > 0 && copies_experts(property, report))
            ++result_.loader_cases;
        result_.census.add(report);
        note_whether_answered(property, outcome);
        if (outcome) return;

        if (report.fault == Fault::timeout) ++timeouts_;
        if (const auto entry = casebook_.recognise(property, report.fault, report.traits)) return tally(turn, *entry);
        if (!options_.fail_fast || !options_.known.empty()) return look_into({turn, outcome.error()});
        ++result_.properties[property_of(turn)].failures;
        if (!first_failure_) last_turn_ = turn + turns_to_find_an_undercount;
        if (!first_failure_ || report.fault < first_failure_->failure.fault) {
            first_failure_ = {turn, outcome.error()};
            hold(*first_failure_);
        }
        if (report.fault == Fault::undercount || report.fault == Fault::timeout) last_turn_ = turn;
    }

    // A crash, a hang or a false refusal shows nothing of how the subject counts.
    void note_whether_answered(const Property& property, const Outcome& outcome) {
        constexpr std::array non_answers{Fault::crash, Fault::timeout, Fault::false_refusal};
        const bool is_answered = outcome || std::ranges::count(non_answers, outcome.error().fault) == 0;
        const bool must_be_counted = property.recipe.health == cases::Recipe::Health::healthy;
        has_an_answer_ = has_an_answer_ || is_answered;
        has_asked_for_a_count_ = has_asked_for_a_count_ || must_be_counted;
        has_a_count_ = has_a_count_ || (must_be_counted && is_answered);
    }

    void hold(const FailedTurn& failed) const {
        if (options_.store == nullptr) return;
        options_.store->hold(
            first_sight_of(properties_[property_of(failed.turn)], case_of(failed.turn).example, failed.failure));
    }

    Finding investigated(const FailedTurn& failed) const {
        const auto improved = [this](const Finding& smaller) {
            if (options_.store != nullptr) options_.store->improve(smaller);
        };
        Finding finding = investigate(properties_[property_of(failed.turn)], case_of(failed.turn), failed.failure,
                                      isolation_, improved);
        finding.cases_before = index_of(failed.turn) + 1;
        return finding;
    }

    void look_into(const FailedTurn& failed) {
        hold(failed);
        tally(failed.turn, casebook_.add(investigated(failed)));
        if (options_.store != nullptr) options_.store->settle(casebook_.findings());
        result_.findings = casebook_.findings();
    }

    void tally(std::uint64_t turn, Casebook::Entry entry) {
        PropertyResult& of_property = result_.properties[property_of(turn)];
        ++(entry == Casebook::Entry::known ? of_property.known_failures : of_property.failures);
    }

    static bool copies_experts(const Property& property, const CaseReport& report) {
        return !property.recipe.has_launch || report.traits[cases::trait_of(cases::Feature::host_banks)];
    }

    void note_gaps() {
        for (const auto& [entry, status, hidden] : result_.known) {
            if (status == KnownResult::Status::not_run && options_.runs_every_property) {
                result_.gaps.push_back(fmt::format("the known {} in {} is not asked by this run: take it off the list",
                                                   name_of(entry.symptom.fault), entry.property));
            }
            if (status != KnownResult::Status::fixed && status != KnownResult::Status::changed) continue;
            result_.gaps.push_back(
                fmt::format("the known {} in {} [{}] {}: take it off the list", name_of(entry.symptom.fault),
                            entry.property, listed(cases::names_of(entry.symptom.causes)),
                            status == KnownResult::Status::fixed ? "is fixed" : "now fails in another way"));
        }
        if (result_.findings.empty() && result_.cases > 0) {
            if (!has_an_answer_) {
                result_.gaps.emplace_back("no case got an answer");
            } else if (has_asked_for_a_count_ && !has_a_count_) {
                result_.gaps.emplace_back("no healthy checkpoint got a count");
            }
        }
        if (has_found_enough()) return;
        for (const PropertyResult& each : result_.properties) {
            if (each.cases == 0) result_.gaps.push_back(each.name + " ran no case");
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
    ScratchFolder scratch_;
    Isolation isolation_;
    Casebook casebook_;
    std::vector<std::unique_ptr<Worker>> workers_;
    CampaignResult result_;
    std::optional<FailedTurn> first_failure_;  // With --fail-fast it is shrunk once the workers have stopped.
    std::uint64_t last_turn_ = UINT64_MAX;
    std::uint64_t timeouts_ = 0;
    bool has_an_answer_ = false;
    bool has_asked_for_a_count_ = false;
    bool has_a_count_ = false;
};

}  // namespace

CampaignResult run_campaign(std::span<const Property> properties, const CampaignOptions& options,
                            const Progress& progress) {
    return Campaign(properties, options).run(progress);
}

}  // namespace loadproof::runner
