// What `check --state` and fuzz/nightly keep from night to night: findings/, summary.json and report.html.
#pragma once

#include <map>

#include "nights/fuzzing.hpp"
#include "os/descriptor.hpp"
#include "report/json_writer.hpp"
#include "runner/campaign.hpp"

namespace loadproof::nights {

inline constexpr std::uint64_t state_version = 1;
inline constexpr std::uint64_t fuzzing_version = 1;

struct Run {
    std::uint64_t seed = 0;
    runner::Shard shard;
    std::string started;  // In UTC, to the millisecond.
    std::uint64_t cases = 0;

    bool operator==(const Run&) const = default;
};

struct State {
    runner::CampaignResult result;                      // Without its statistics.
    std::vector<Run> runs;                              // The last one, or those that were merged.
    std::string subject;                                // The words that follow a finding's path in its replay command.
    std::map<std::string, std::string> other_subjects;  // By property, where merged runs had different commands.
    std::vector<std::string> lost;  // Failing findings that the summary lists, and whose folders are gone.
    std::optional<Fuzzing> fuzzing;

    [[nodiscard]] std::vector<std::string> problems() const;

    // "passed" or "failed", or "incomplete" where the fuzzers ran, nothing was found, and there is a problem.
    [[nodiscard]] std::string_view verdict() const;

    [[nodiscard]] const std::string& subject_for(const std::string& property) const {
        const auto other = other_subjects.find(property);
        return other == other_subjects.end() ? subject : other->second;
    }
};

[[nodiscard]] std::string in_utc(std::chrono::system_clock::time_point time);
[[nodiscard]] inline std::string now_in_utc() { return in_utc(std::chrono::system_clock::now()); }
[[nodiscard]] inline std::string day_of(const std::string& time) { return time.substr(0, time.find('T')); }

// Its findings are the folders in findings/, so one that a killed run had no time to list is there too.
[[nodiscard]] Result<State> read_state(const std::filesystem::path& folder);

void write_state(JsonWriter& json, const State& state);
[[nodiscard]] std::string summary_text(const State& state);

// One page that needs no script and no network.
[[nodiscard]] std::string report_page(const State& state);

// A state's folder, which no other run may use meanwhile.
class StateFolder {
public:
    // Makes it if need be. It refuses one whose summary.json or report.html is something else's.
    [[nodiscard]] static Result<StateFolder> open(const std::filesystem::path& folder);

    [[nodiscard]] const State& earlier() const { return earlier_; }
    [[nodiscard]] std::filesystem::path findings() const { return folder_ / "findings"; }

    // The fuzzers' part stays as it was read. Throws std::system_error.
    void save(State state) const;

private:
    std::filesystem::path folder_;
    Descriptor lock_;
    State earlier_;
};

}  // namespace loadproof::nights
