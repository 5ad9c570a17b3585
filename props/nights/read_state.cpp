#include <nlohmann/json.hpp>

#include "migration/migration.hpp"
#include "nights/state.hpp"
#include "oracle/bounded_json.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::nights {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using runner::Finding;

template <class T>
std::optional<T> optional_at(const Json& object, const char* key) {
    return object.contains(key) && !object[key].is_null() ? std::optional(object[key].get<T>()) : std::nullopt;
}

// A name that a later release has added is passed over.
cases::Traits traits_in(const Json& names) {
    cases::Traits traits;
    for (const Json& name : names) {
        if (const auto trait = cases::trait_named(name.get<std::string>())) traits.set(*trait);
    }
    return traits;
}

void take_record(Finding& finding, const Json& record) {
    const auto* status = std::ranges::find(runner::status_names, record.at("status").get<std::string>());
    if (status == runner::status_names.end()) throw std::invalid_argument("a status is not new, still or fixed");
    finding.status = static_cast<Finding::Status>(status - runner::status_names.begin());
    finding.first_seen = record.at("first_seen");
    finding.is_excused = record.at("excused");
    finding.is_confirmed = record.at("confirmed");
    finding.cases_before = record.at("cases_before");
    finding.causes = traits_in(record.at("features"));
    finding.other_damages = traits_in(record.at("other_damages"));
    finding.impact = {record.at("hits"), optional_at<double>(record, "worst_ratio"), record.at("ratio_is_shared")};
    finding.is_plainest = record.value("plainest", false);
    if (record.contains("harm")) {
        const Json& harm = record["harm"];
        finding.harm = {harm.at("model"), harm.at("expected"), harm.at("got")};
        if (harm.contains("context")) finding.harm->context = harm["context"];
    }
    finding.failure.detail = record.at("detail");
    finding.failure.expected = optional_at<std::uint64_t>(record, record.contains("intact") ? "intact" : "expected");
    finding.failure.got = optional_at<std::uint64_t>(record, "got");
}

std::string day_written(const fs::path& path) {
    return day_of(in_utc(std::chrono::file_clock::to_sys(fs::last_write_time(path))));
}

// As far as its folder tells. The summary may have a record with more.
Result<Finding> finding_in(const fs::path& folder) {
    const Result<cases::CaseFile> read = runner::read_case_file(folder / "case.json");
    if (!read) {
        Refusal refusal = read.error();
        refusal.message += " To forget that finding, remove its folder.";
        return Refused(refusal);
    }
    const cases::CaseFile& file = *read;
    const auto fault = subjects::fault_named(file.failure);
    if (file.law.empty() || !fault)
        return refuse(Code::unsupported, folder.native(), "its case names no law that broke, so it is no finding");
    const bool is_of_a_quantity = std::ranges::count(file.law, '.') == 2;
    return Finding{.property = file.law,
                   .group = is_of_a_quantity ? file.law.substr(0, file.law.rfind('.')) : "",
                   .example = file.example,
                   .failure = {.fault = *fault},
                   .causes = cases::causes_among(cases::traits_of(file.example)),
                   .is_confirmed = true,
                   .origin = folder.filename().native().contains("-unshrunk") ? Finding::Origin::shrinking
                                                                              : Finding::Origin::campaign,
                   .impact = {.hits = 1},
                   .status = Finding::Status::fresh,
                   .first_seen = day_written(folder / "case.json"),
                   .path = folder};
}

Result<std::vector<Finding>> findings_in(const fs::path& folder) {
    std::vector<fs::path> folders;
    if (fs::exists(folder)) folders.assign(fs::directory_iterator(folder), {});
    std::ranges::sort(folders);
    std::vector<Finding> findings;
    for (const fs::path& each : folders) {
        std::error_code error;
        const bool is_the_fuzzers = fs::exists(each / "finding.json", error);
        if (!each.filename().native().starts_with('.') && !is_the_fuzzers && fs::exists(each / "case.json", error))
            findings.push_back(TRY(finding_in(each)));
    }
    return findings;
}

void take_summary(State& state, const Json& summary) {
    if (summary.at("loadproof_state") != state_version)
        throw std::invalid_argument(fmt::format("this loadproof reads version {} of the format", state_version));
    runner::CampaignResult& result = state.result;
    state.subject = summary.at("subject");
    state.other_subjects = summary.value("other_subjects", state.other_subjects);
    result.seed = summary.at("seed");
    result.cases = summary.at("cases");
    result.gaps = summary.at("gaps");
    result.estimator = optional_at<std::string>(summary, "estimator").value_or("");
    for (const Json& run : summary.at("runs"))
        state.runs.push_back({run.at("seed"), {run.at("shard"), run.at("shards")}, run.at("started"), run.at("cases")});
    for (const Json& each : summary.at("properties")) {
        result.properties.push_back({each.at("name"), each.at("statement"), each.at("cases"), each.at("failures"),
                                     each.at("known_failures"), each.at("unanswered"),
                                     optional_at<std::string>(each, "why_unanswered").value_or("")});
    }
    for (const Json& record : summary.at("findings")) {
        if (!record.contains("status")) continue;  // It is a fuzzer's.
        // The folder may have been moved since, so only the last step of a path counts.
        const fs::path name = fs::path(record.at("path").get<std::string>()).filename();
        const auto finding = std::ranges::find(result.findings, name,
                                               [](const Finding& each) { return fs::path(each.path).filename(); });
        if (finding != result.findings.end()) {
            take_record(*finding, record);
        } else if (record.at("status") != "fixed" && record.at("excused") == false) {
            state.lost.push_back(name);
        }
    }
    for (Finding& finding : result.findings) {
        const auto property = std::ranges::find(result.properties, finding.property, &runner::PropertyResult::name);
        if (property != result.properties.end()) finding.statement = property->statement;
    }
}

}  // namespace

Result<State> read_state(const fs::path& folder) {
    const std::string path = folder / "summary.json";
    if (std::error_code error; !fs::exists(fs::symlink_status(path, error)) && fs::is_directory(folder, error))
        return refuse_and_advise(Code::missing_file, path, "it is not there, so that folder is no state",
                                 "Name a folder that `loadproof check --state` wrote.");
    const auto summary = cases::parse_bounded_json(TRY(runner::read_small_file(path, cases::largest_case_file)));
    const auto not_a_state = [&path](std::string_view why) {
        return refuse_and_advise(Code::unsupported, path,
                                 fmt::format("it is not the summary of a state of `loadproof check`: {}", why),
                                 "If it was, remove it and report.html: the next run keeps what is in findings/.");
    };
    if (!summary) return not_a_state(summary.error());
    const bool has_a_version = summary->is_object() && summary->contains("loadproof_state");
    if (!has_a_version && !migration::is_of_fuzzing_alone(*summary))
        return not_a_state(R"(it has no "loadproof_state" version)");

    State state{.fuzzing = TRY(read_fuzzing(folder))};
    state.result.findings = TRY(findings_in(folder / "findings"));
    if (!has_a_version) return state;
    try {
        take_summary(state, *summary);
    } catch (const std::exception& error) {
        return not_a_state(error.what());
    }
    return state;
}

}  // namespace loadproof::nights
