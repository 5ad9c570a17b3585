#include "runner/campaign_report.hpp"
#include "runner/finding_words.hpp"

namespace loadproof::runner {
namespace {

using cases::Trait;

void write_occurrences(JsonWriter& json, std::string_view key, Trait::Kind kind, const Census& census) {
    json.field(key, [&] {
        for (std::size_t i = 0; i < cases::all_traits().size(); ++i) {
            const Trait& trait = cases::all_traits()[i];
            const bool is_of_another_question =
                (cases::all_serving_traits() | cases::all_machine_traits()).test(i) && census.occurrences.at(i) == 0;
            if (trait.kind == kind && !is_of_another_question) json.field(trait.name, census.occurrences.at(i));
        }
    });
}

void write_spread(JsonWriter& json, std::string_view key, const Spread& spread) {
    json.field(key, [&] {
        json.field("least", std::min(spread.least(), Bytes::limit - 1))
            .field("most", std::min(spread.most(), Bytes::limit - 1));
        json.field("by_bit_width", spread.bins());
    });
}

}  // namespace

void write_failure(JsonWriter& json, const Failure& failure) {
    json.field("class", name_of(failure.fault)).field("detail", failure.detail);
    // What a checkpoint that must be refused is expected to give is no number at all.
    const bool failed_open = failure.fault == Fault::fail_open;
    json.field("expected", failed_open ? std::nullopt : failure.expected).field("got", failure.got);
    if (failed_open && failure.expected)
        json.field("intact", failure.expected).field("smaller_than_intact", failure.got < failure.expected);
}

void write_finding(JsonWriter& json, const Finding& finding) {
    const cases::CaseSize size = size_of(finding.example);
    write_failure(json, finding.failure);
    json.field("property", finding.property).field("features", cases::names_of(finding.causes));
    json.field("files", size.files).field("tensors", size.tensors).field("layers", size.layers);
    json.field("cases_before", finding.cases_before).field("confirmed", finding.is_confirmed);
    json.field("path", finding.path).field("replay", finding.replay_command);
    json.field("summary", summary_of(finding)).field("evidence", evidence_of(finding));
    json.field("hits", finding.impact.hits).field("worst_ratio", finding.impact.worst_ratio);
    json.field("plainest", finding.is_plainest);
    if (const std::optional<Harm>& harm = finding.harm) {
        json.field("harm", [&] {
            json.field("model", harm->model).field("expected", harm->expected).field("got", harm->got);
            if (harm->context) json.field("context", *harm->context);
        });
    }
    json.field("other_damages", cases::names_of(finding.other_damages));
    json.field("meanings", [&] {
        for (const std::string& name : cases::names_of(finding.causes | finding.other_damages))
            json.field(name, cases::all_traits()[cases::trait_named(name).value()].meaning);
    });
    if (!finding.status) return;
    json.field("status", status_names.at(std::to_underlying(*finding.status))).field("first_seen", finding.first_seen);
    json.field("excused", finding.is_excused).field("ratio_is_shared", finding.impact.is_shared);
}

void write_outcome(JsonWriter& json, const CampaignResult& result) {
    json.field("verdict", result.passed() ? "passed" : "failed").field("seed", result.seed);
    json.field("cases", result.cases);
    json.objects("properties", result.properties, [&](const PropertyResult& property) {
        json.field("name", property.name).field("cases", property.cases);
        json.field("held", property.failures == 0 && property.cases > 0).field("failures", property.failures);
        json.field("known_failures", property.known_failures).field("unanswered", property.unanswered);
        json.field("why_unanswered", or_null(property.why_unanswered)).field("statement", property.statement);
    });
    json.objects("findings", result.findings, [&](const Finding& finding) { write_finding(json, finding); });
    json.field("estimator", or_null(result.estimator)).field("gaps", result.gaps);
}

void write_campaign(JsonWriter& json, const CampaignResult& result) {
    write_outcome(json, result);
    json.field("shard", fmt::format("{}/{}", result.shard.number, result.shard.count));
    json.field("loader_cases", result.loader_cases).field("discards", result.census.discards);
    json.objects("known", result.known, [&](const KnownResult& known) {
        json.field("property", known.entry.property).field("class", name_of(known.entry.symptom.fault));
        json.field("features", cases::names_of(known.entry.symptom.causes));
        json.field("status", name_of(known.status)).field("hidden", known.hidden).field("got", known.entry.got);
    });
    json.field("without", result.left_out).field("not_understood", result.not_understood);
    write_occurrences(json, "features", Trait::Kind::feature, result.census);
    write_occurrences(json, "damages", Trait::Kind::damage, result.census);
    write_occurrences(json, "types", Trait::Kind::type, result.census);
    json.field("extremes", [&] {
        for (std::size_t i = 0; i < cases::extent_names.size(); ++i)
            json.field(cases::extent_names.at(i), result.census.extremes.most.at(i));
    });
    json.field("sizes", [&] {
        write_spread(json, "files", result.census.files);
        write_spread(json, "tensors", result.census.tensors);
        write_spread(json, "layers", result.census.layers);
        write_spread(json, "bytes", result.census.bytes);
    });
}

}  // namespace loadproof::runner
