// A state's summary.json, and the fuzzing.json that goes into it.
#include <nlohmann/json.hpp>

#include "nights/state.hpp"
#include "oracle/bounded_json.hpp"
#include "runner/campaign_report.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::nights {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fuzzing::Target, name, kind, executions, seconds, edges, corpus_files, coverage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fuzzing::Finding, target, cause, path, replay, occurrences, is_new)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fuzzing, shard, started, seconds, replayed_inputs, targets, findings, fixed,
                                   problems, is_over)

namespace {

using Json = nlohmann::ordered_json;

// The laws' findings get the fields of the fuzzers', so that one loop reads both.
void take_in_fuzzing(Json& summary, const State& state) {
    for (Json& finding : summary["findings"]) {
        finding.update({{"target", "properties"},
                        {"cause", finding["summary"]},
                        {"occurrences", finding["hits"]},
                        {"is_new", finding["status"] == "new"}});
    }
    Json fuzzing = nlohmann::json(*state.fuzzing);
    for (const Json& finding : fuzzing["findings"]) summary["findings"].push_back(finding);
    fuzzing.erase("findings");
    summary.update(fuzzing);
    summary.update(
        {{"verdict", state.verdict()}, {"problems", state.problems()}, {"property_cases", state.result.cases}});
}

}  // namespace

Result<std::optional<Fuzzing>> read_fuzzing(const std::filesystem::path& state_folder) {
    const std::string path = state_folder / "fuzzing.json";
    if (!std::filesystem::exists(path)) return std::nullopt;
    const auto record = cases::parse_bounded_json(TRY(runner::read_small_file(path, cases::largest_case_file)));
    const auto damaged = [&path](std::string_view why) {
        return refuse_and_advise(Code::unsupported, path, why,
                                 "Remove it: the next run of fuzz/nightly writes it again.");
    };
    if (!record) return damaged(record.error());
    try {
        if (record->at("fuzzing") == fuzzing_version) return nlohmann::json(*record).get<Fuzzing>();
    } catch (const Json::exception& error) {
        return damaged(error.what());
    }
    return refuse(Code::unsupported, path, "this loadproof reads version {} of the format", fuzzing_version);
}

std::vector<std::string> State::problems() const {
    std::vector<std::string> all = result.gaps;
    if (fuzzing) all.insert(all.end(), fuzzing->problems.begin(), fuzzing->problems.end());
    return all;
}

std::string_view State::verdict() const {
    if (result.failing_findings() > 0 || (fuzzing && !fuzzing->findings.empty())) return "failed";
    if (problems().empty()) return "passed";
    return fuzzing ? "incomplete" : "failed";
}

void write_state(JsonWriter& json, const State& state) {
    json.field("loadproof_state", state_version);
    runner::write_outcome(json, state.result);
    json.objects("runs", state.runs, [&](const Run& run) {
        json.field("seed", run.seed).field("shard", run.shard.number).field("shards", run.shard.count);
        json.field("started", run.started).field("cases", run.cases);
    });
    json.field("subject", state.subject).field("other_subjects", [&] {
        for (const auto& [property, subject] : state.other_subjects) json.field(property, subject);
    });
}

std::string summary_text(const State& state) {
    std::string of_the_laws =
        json_report(state.verdict() == "passed", [&](JsonWriter& json) { write_state(json, state); });
    if (!state.fuzzing) return of_the_laws;
    Json summary = Json::parse(of_the_laws);
    take_in_fuzzing(summary, state);
    return summary.dump(2) + '\n';
}

}  // namespace loadproof::nights
