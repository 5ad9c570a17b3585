#include "runner/campaign.hpp"

#include <algorithm>
#include <memory>
#include <thread>

#include "core/text.hpp"
#include "runner/harm/harm.hpp"
#include "runner/opening/opening.hpp"
#include "runner/words/gaps.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::runner {
namespace {

using Clock = std::chrono::steady_clock;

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
          buckets_(options.keeps_a_list),
          workers_(options.jobs) {
        result_.seed = options.seed;
        result_.shard = options.shard;
        for (const Property& each : properties) {
            result_.properties.push_back({.name = each.name, .statement = each.statement});
            openings_.push_back(options.has_an_opening ? opening_of(each) : std::vector<Opener>());
            longest_opening_ = std::max(longest_opening_, openings_.back().size());
        }
    }

    CampaignResult run(const Progress& progress) {
        const Clock::time_point start = Clock::now();
        buckets_.expect(options_.known, properties_, isolation_);
        for (const Finding& earlier : options_.earlier) take_up(earlier);
        keep_the_state();
        start_workers(0);
        for (std::uint64_t turn = 0; exists(turn) && turn <= last_turn_ && !has_found_enough(); ++turn) {
            if (options_.time && Clock::now() - start >= *options_.time) break;
            if (!is_taken(turn)) continue;
            take(turn);
            if (progress) progress(result_.cases, finding_count_, share_before(turn));
            if (options_.keep && Clock::now() - last_kept_ >= std::chrono::seconds(5)) keep_the_state();
        }
        workers_.clear();
        if (first_failure_) settle(buckets_.add(investigated(*first_failure_)), sighting_of(*first_failure_));
        measure_harm(buckets_.findings(), properties_);
        result_.findings = all_findings();
        if (options_.store != nullptr) options_.store->finish(result_.findings);
        result_.known = buckets_.known();
        note_gaps();
        return std::move(result_);
    }

private:
    // Turns go round the properties. The workers go round too, offset each lap, so that each gets every property.
    [[nodiscard]] std::size_t property_of(std::uint64_t turn) const { return turn % properties_.size(); }
    [[nodiscard]] std::uint64_t lap_of(std::uint64_t turn) const { return turn / properties_.size(); }
    [[nodiscard]] std::uint64_t index_of(std::uint64_t turn) const {
        return (lap_of(turn) * options_.shard.count) + options_.shard.number - 1;
    }
    [[nodiscard]] std::size_t job_of(std::uint64_t turn) const {
        return (lap_of(turn) + property_of(turn)) % options_.jobs;
    }
    [[nodiscard]] bool exists(std::uint64_t turn) const {
        return !options_.cases || index_of(turn) < longest_opening_ + *options_.cases;
    }

    [[nodiscard]] bool is_taken(std::uint64_t turn) const {
        if (index_of(turn) < longest_opening_) return index_of(turn) < openings_[property_of(turn)].size();
        return !options_.spares_costly_laws || lap_of(turn) % properties_[property_of(turn)].cost == 0;
    }

    [[nodiscard]] cases::Drawn case_of(std::uint64_t turn) const {
        const Property& property = properties_[property_of(turn)];
        const std::uint64_t index = index_of(turn);
        if (index < longest_opening_)
            return {.example = opening_case(property, openings_[property_of(turn)][index], index)};
        return generate_case(property, options_.seed, index - longest_opening_);
    }

    [[nodiscard]] double share_before(std::uint64_t turn) const {
        if (!options_.cases) return 0;
        return static_cast<double>(index_of(turn)) / static_cast<double>(longest_opening_ + *options_.cases);
    }

    [[nodiscard]] bool has_found_enough() const {
        return finding_count_ >= (options_.fail_fast ? 1 : cases::all_traits().size()) || hangs_on_anything_;
    }

    void start_workers(std::uint64_t first_turn) {
        for (unsigned job = 0; job < options_.jobs; ++job) start_worker(job, first_turn);
    }

    void start_worker(std::size_t job, std::uint64_t first_turn) {
        workers_[job].reset();
        workers_[job] = std::make_unique<Worker>(isolation_, [&](const Worker::Send& send) {
            for (std::uint64_t turn = first_turn; exists(turn); ++turn) {
                if (job_of(turn) == job && is_taken(turn)) send(judged(turn));
            }
        });
    }

    [[nodiscard]] CaseReport judged(std::uint64_t turn) const {
        const auto [example, choices, discards] = case_of(turn);
        const auto would_hang = [&example](const Symptom& hang) { return hang.is_within(cases::traits_of(example)); };
        CaseReport report = std::ranges::any_of(hangs_, would_hang) ? CaseReport{.status = CaseReport::Status::skipped}
                                                                    : run_case(properties_[property_of(turn)], example);
        report.describe(example);
        report.discards = discards;
        if (options_.keeps_a_list && report.status == CaseReport::Status::failed)
            report.fingerprint = fingerprint_of(example);
        if (choices.empty()) report.extents = cases::extents_of(example);
        return report;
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
        if (report.status == CaseReport::Status::skipped || (!outcome && report.fault == Fault::no_answer)) {
            PropertyResult& of_property = result_.properties[property_of(turn)];
            ++of_property.unanswered;
            if (!outcome && of_property.why_unanswered.empty()) of_property.why_unanswered = outcome.error().detail;
            return;
        }
        note_whether_answered(property, outcome);
        if (outcome) return;

        const Sighting sighting{property.group, outcome.error(), report.traits, report.fingerprint};
        if (const auto entry = buckets_.recognise(sighting)) {
            buckets_.count(sighting, *entry);
            tally(turn, *entry);
        } else if (options_.fail_fast && options_.known.empty()) {
            note_for_later(turn, outcome.error());
        } else {
            look_into({turn, outcome.error()}, sighting);
        }
        if (report.fault == Fault::timeout && ++timeouts_ >= most_timeouts) avoid_hangs(turn + 1);
    }

    // The cases that are known to hang are left out from here on, so that they hide no other fault.
    void avoid_hangs(std::uint64_t next_turn) {
        hangs_.clear();
        for (const Finding* finding : buckets_.findings()) {
            if (finding->failure.fault != Fault::timeout) continue;
            hangs_.push_back(finding->symptom());
            hangs_on_anything_ = hangs_on_anything_ || finding->causes.none();
        }
        hangs_on_anything_ = hangs_on_anything_ || (timeouts_ >= 3 * most_timeouts && finding_count_ > 0);
        if (!hangs_on_anything_) start_workers(next_turn);
    }

    void note_for_later(std::uint64_t turn, const Failure& failure) {
        ++result_.properties[property_of(turn)].failures;
        if (!first_failure_) last_turn_ = turn + turns_to_find_an_undercount;
        if (!first_failure_ || failure.fault < first_failure_->failure.fault) {
            first_failure_ = {turn, failure};
            hold(*first_failure_);
        }
        if (failure.fault <= Fault::undercount || failure.fault == Fault::timeout) last_turn_ = turn;
    }

    // A crash, a hang or a false refusal shows nothing of how the subject counts.
    void note_whether_answered(const Property& property, const Outcome& outcome) {
        constexpr std::array non_answers{Fault::crash, Fault::timeout, Fault::false_refusal};
        const bool is_answered = outcome || std::ranges::count(non_answers, outcome.error().fault) == 0;
        const bool must_be_counted = property.recipe.health == cases::Recipe::Health::healthy;
        result_.has_an_answer = result_.has_an_answer || is_answered;
        has_asked_for_a_count_ = has_asked_for_a_count_ || must_be_counted;
        has_a_count_ = has_a_count_ || (must_be_counted && is_answered);
    }

    void hold(const FailedTurn& failed) const {
        if (options_.store == nullptr) return;
        options_.store->hold(
            first_sight_of(properties_[property_of(failed.turn)], case_of(failed.turn).example, failed.failure));
    }

    [[nodiscard]] Sighting sighting_of(const FailedTurn& failed) const {
        return {properties_[property_of(failed.turn)].group, failed.failure,
                cases::traits_of(case_of(failed.turn).example)};
    }

    [[nodiscard]] Finding investigated(const Property& property, const cases::Drawn& drawn,
                                       const Failure& failure) const {
        Inquiry inquiry{.names_the_commonest_damage = !options_.keeps_a_list};
        if (options_.store != nullptr) inquiry.improved = std::bind_front(&FindingStore::improve, options_.store);
        const auto sighting = [&](const Case& example, const Failure& seen) {
            return Sighting{property.group, seen, cases::traits_of(example), fingerprint_of(example)};
        };
        const bool is_within_reach = buckets_.is_within_reach(property.group, failure);
        const bool has_worsened =
            !options_.known.empty() && buckets_.is_worse_than_known(sighting(drawn.example, failure));
        inquiry.is_another_fault = [&](const Case& example, const Failure& seen) {
            if (has_worsened) return !buckets_.is_worse_than_known(sighting(example, seen));
            return !is_within_reach && buckets_.is_within_reach(property.group, seen);
        };
        Finding finding = investigate(property, drawn, failure, isolation_, inquiry);
        finding.has_worsened = has_worsened;
        finding.first_seen = options_.today;
        return finding;
    }

    [[nodiscard]] Finding investigated(const FailedTurn& failed) const {
        Finding finding = investigated(properties_[property_of(failed.turn)], case_of(failed.turn), failed.failure);
        finding.cases_before = index_of(failed.turn) + 1;
        return finding;
    }

    void look_into(const FailedTurn& failed, const Sighting& sighting) {
        hold(failed);
        const Finding first = investigated(failed);
        Buckets::Entry entry = buckets_.add(first);

        // The case has shrunk into a fault that is too small to explain it, so it has another.
        const bool has_slid = buckets_.is_within_reach(sighting.group, first.failure) && !buckets_.recognise(sighting);
        if (has_slid && !options_.fail_fast) entry = buckets_.add(investigated(failed));
        tally(failed.turn, entry);
        settle(entry, sighting);
    }

    void settle(Buckets::Entry entry, const Sighting& sighting) {
        buckets_.count(sighting, entry);
        save_findings();
    }

    void save_findings() {
        if (options_.store != nullptr) options_.store->settle(buckets_.findings());
        finding_count_ = buckets_.findings().size();
        keep_the_state();
    }

    // Replays a finding of an earlier run. One that was still being shrunk is finished.
    void take_up(Finding earlier) {
        using enum Finding::Status;
        const auto property = std::ranges::find(properties_, earlier.property, &Property::name);
        earlier.is_excused = property == properties_.end() || !property->recipe.admits(earlier.example);
        if (earlier.is_excused) return set_aside_.push_back(std::move(earlier));

        const Outcome outcome = run_in_isolation(*property, earlier.example, isolation_);
        const bool was_fixed = earlier.status == fixed;
        earlier.status = outcome ? fixed : still;
        if (was_fixed && !outcome) earlier.status = fresh;
        if (outcome) return set_aside_.push_back(std::move(earlier));
        if (const Failure& now = outcome.error(); now.fault != earlier.failure.fault) {
            earlier.failure = {.fault = earlier.failure.fault,
                               .detail = fmt::format("now it fails as {}: {}", name_of(now.fault), now.detail)};
            return set_aside_.push_back(std::move(earlier));
        }

        earlier.failure = outcome.error();
        earlier.group = property->group;
        earlier.statement = property->statement;
        if (earlier.origin == Finding::Origin::shrinking) return finish_shrinking(*property, earlier);
        earlier_impacts_[earlier.path] = std::exchange(earlier.impact, {});
        if (!buckets_.add(earlier).is_known) return;
        earlier.is_excused = true;
        set_aside_.push_back(std::move(earlier));
    }

    void finish_shrinking(const Property& property, const Finding& unshrunk) {
        Finding finding = investigated(property, {unshrunk.example}, unshrunk.failure);
        finding.first_seen = unshrunk.first_seen;
        const Sighting sighting{property.group, unshrunk.failure, cases::traits_of(unshrunk.example)};
        buckets_.count(sighting, buckets_.add(std::move(finding)));
        options_.store->settle(buckets_.findings());
        options_.store->discard(unshrunk.path);
        for (Finding* each : buckets_.findings()) each->status = each->status.value_or(Finding::Status::still);
    }

    [[nodiscard]] std::vector<Finding> all_findings() {
        std::vector<Finding> findings = set_aside_;
        for (const Finding* each : buckets_.findings()) {
            Finding& finding = findings.emplace_back(*each);
            if (options_.keep && !finding.status) finding.status = Finding::Status::fresh;
            if (finding.impact.hits == 0) finding.impact = earlier_impacts_[finding.path];
        }
        sort_by_harm(findings);
        return findings;
    }

    void keep_the_state() {
        if (!options_.keep) return;
        CampaignResult so_far = result_;
        so_far.findings = all_findings();
        so_far.gaps = {"the run did not finish"};
        options_.keep(so_far);
        last_kept_ = Clock::now();
    }

    void tally(std::uint64_t turn, Buckets::Entry entry) {
        PropertyResult& of_property = result_.properties[property_of(turn)];
        ++(entry.is_known ? of_property.known_failures : of_property.failures);
    }

    static bool copies_experts(const Property& property, const CaseReport& report) {
        return !property.recipe.has_launch || report.traits[cases::trait_of(cases::Feature::host_banks)];
    }

    void note_gaps() {
        result_.gaps = gaps_in_the_list(result_.known, options_.runs_every_property);
        if (result_.failing_findings() == 0 && result_.cases > 0) {
            if (!result_.has_an_answer) {
                const std::string& why = result_.properties.front().why_unanswered;
                result_.gaps.push_back("no case got an answer" + (why.empty() ? "" : ": " + why));
            } else if (has_asked_for_a_count_ && !has_a_count_) {
                result_.gaps.emplace_back("no healthy checkpoint got a count");
            }
        }
        std::ranges::move(gaps_of_silence(properties_, result_.properties), std::back_inserter(result_.gaps));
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
    std::vector<std::vector<Opener>> openings_;  // By property.
    std::size_t longest_opening_ = 0;
    ScratchFolder scratch_;
    Isolation isolation_;
    Buckets buckets_;
    std::vector<std::unique_ptr<Worker>> workers_;
    CampaignResult result_;
    std::optional<FailedTurn> first_failure_;  // With --fail-fast it is shrunk once the workers have stopped.
    std::uint64_t last_turn_ = UINT64_MAX;
    std::uint64_t timeouts_ = 0;
    std::vector<Symptom> hangs_;
    bool hangs_on_anything_ = false;
    std::size_t finding_count_ = 0;
    std::vector<Finding> set_aside_;                 // Of earlier runs: those that explain no failure of this one.
    std::map<std::string, Impact> earlier_impacts_;  // By path. They stand where this run has no hit.
    Clock::time_point last_kept_;
    bool has_asked_for_a_count_ = false;
    bool has_a_count_ = false;
};

}  // namespace

CampaignResult run_campaign(std::span<const Property> properties, const CampaignOptions& options,
                            const Progress& progress) {
    return Campaign(properties, options).run(progress);
}

}  // namespace loadproof::runner
