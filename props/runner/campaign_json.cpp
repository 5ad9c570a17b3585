#include "runner/campaign_report.hpp"

namespace loadproof::runner {
namespace {

using cases::Trait;

void write_occurrences(JsonWriter& json, std::string_view key, Trait::Kind kind, const Census& census) {
    json.field(key, [&] {
        for (std::size_t i = 0; i < cases::all_traits().size(); ++i) {
            const Trait& trait = cases::all_traits()[i];
            if (trait.kind == kind) json.field(trait.name, census.occurrences.at(i));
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
}

void write_campaign(JsonWriter& json, const CampaignResult& result) {
    json.field("verdict", result.passed() ? "passed" : "failed").field("seed", result.seed);
    json.field("cases", result.cases).field("loader_cases", result.loader_cases);
    json.field("discards", result.census.discards);
    json.objects("properties", result.properties, [&](const PropertyResult& property) {
        json.field("name", property.name).field("cases", property.cases);
        json.field("held", property.failures == 0 && property.cases > 0).field("failures", property.failures);
        json.field("known_failures", property.known_failures);
    });
    json.objects("findings", result.findings, [&](const Finding& finding) { write_finding(json, finding); });
    json.objects("known", result.known, [&](const KnownResult& known) {
        json.field("property", known.entry.property).field("class", name_of(known.entry.symptom.fault));
        json.field("features", cases::names_of(known.entry.symptom.causes));
        json.field("status", name_of(known.status)).field("hidden", known.hidden).field("got", known.entry.got);
    });
    json.field("estimator", or_null(result.estimator)).field("without", result.left_out).field("gaps", result.gaps);
    json.field("not_understood", result.not_understood);
    write_occurrences(json, "features", Trait::Kind::feature, result.census);
    write_occurrences(json, "damages", Trait::Kind::damage, result.census);
    write_occurrences(json, "types", Trait::Kind::type, result.census);
    json.field("sizes", [&] {
        write_spread(json, "files", result.census.files);
        write_spread(json, "tensors", result.census.tensors);
        write_spread(json, "layers", result.census.layers);
        write_spread(json, "bytes", result.census.bytes);
    });
}

}  // namespace loadproof::runner
