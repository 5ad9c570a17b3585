#include "runner/known_failures.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case_file/case_file.hpp"
#include "core/text.hpp"
#include "oracle/bounded_json.hpp"
#include "report/json_writer.hpp"

namespace loadproof::runner {
namespace {

using Json = nlohmann::ordered_json;

// Release 0.1 recorded the count only in the reason that it wrote: "…, but it gave 1,234".
std::optional<std::uint64_t> count_in_reason(std::string_view reason) {
    constexpr std::string_view lead = ", but it gave ";
    const std::size_t at = reason.rfind(lead);
    if (at == std::string_view::npos) return std::nullopt;
    const std::string_view rest = reason.substr(at + lead.size());
    std::string digits(rest.substr(0, rest.find_first_not_of("0123456789,")));
    std::erase(digits, ',');
    return parse_digits(digits);
}

std::string fields_beside(const Json& object, std::string_view ours) {
    std::string members;
    for (const auto& [key, value] : object.items()) {
        if (!has_word(ours, key)) members += fmt::format("{}: {}, ", json_string(key), value.dump());
    }
    return members;
}

std::expected<Errors, std::string> errors_in(const Json& list) {
    const auto is_an_error = [](const Json& each) {
        return each.is_array() && each.size() == 3 &&
               std::all_of(each.begin(), each.end(), std::mem_fn(&Json::is_number_unsigned));
    };
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_an_error))
        return std::unexpected(R"(has "errors" that are not lists of three whole numbers)");
    Errors errors;
    for (const Json& each : list) errors.add({each[0], each[1], each[2]});
    return errors;
}

std::string text_of(const Errors& errors) {
    std::vector<std::string> lists;
    for (const auto& [fingerprint, expected, got] : errors.all())
        lists.push_back(fmt::format("[{}, {}, {}]", fingerprint, expected, got));
    return lists.empty() ? "" : fmt::format(",\n   \"errors\": [{}]", separated(lists, ", "));
}

std::expected<KnownFailure, std::string> entry_in(const Json& entry) {
    const auto text_at = [&entry](const char* key) {
        return entry.is_object() && entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
    };
    const auto fault = fault_named(text_at("class"));
    if (text_at("property").empty() || !fault || !entry.contains("features") || !entry["features"].is_array() ||
        !entry.contains("witness")) {
        return std::unexpected(R"(needs a "property", a "class" of failure, a list of "features" and a "witness")");
    }
    const auto witness = cases::parse_case_file(entry["witness"].dump());
    if (!witness) return std::unexpected("has a witness that is not a case: " + witness.error());

    KnownFailure known{.property = text_at("property"),
                       .symptom = {.fault = *fault},
                       .reason = text_at("reason"),
                       .witness = witness->example,
                       .own_fields = fields_beside(entry, "property class features got errors reason witness")};
    if (!entry.contains("got")) {
        known.got = count_in_reason(known.reason);
    } else if (entry["got"].is_number_unsigned()) {
        known.got = entry["got"].get<std::uint64_t>();
    } else if (!entry["got"].is_null()) {
        return std::unexpected(R"(has a "got" that is neither a whole number nor null)");
    }
    if (entry.contains("errors") && !entry["errors"].is_null()) known.errors = TRY(errors_in(entry["errors"]));
    for (const Json& feature : entry["features"]) {
        const auto trait = feature.is_string() ? cases::trait_named(feature.get<std::string>()) : std::nullopt;
        if (!trait) return std::unexpected("names the unknown feature " + excerpt(feature.dump()));
        known.symptom.causes.set(*trait);
    }
    if (!known.symptom.is_within(cases::traits_of(known.witness)))
        return std::unexpected("has a feature that its witness lacks");
    return known;
}

}  // namespace

std::string known_failures_text(std::span<const KnownFailure> entries, std::string_view earlier) {
    std::vector<std::string> texts;
    for (const auto& [property, symptom, reason, witness, got, errors, own_fields] : entries) {
        JsonWriter features;
        features.value(cases::names_of(symptom.causes));
        const std::string stored = cases::case_file_text(
            {.example = witness, .expected = cases::true_answer(witness, cases::render(witness))});
        texts.push_back(fmt::format(
            "\n  {{\"property\": {}, \"class\": \"{}\", \"features\": {}, \"got\": {},\n   {}\"reason\": {},\n   "
            "\"witness\": {}{}}}",
            json_string(property), name_of(symptom.fault), features.text(), got ? std::to_string(*got) : "null",
            own_fields, json_string(reason), separated(split(stored, '\n'), "\n   "), text_of(errors)));
    }
    return fmt::format(
        "{{\"known_failures\": {}, {}\"entries\": [{}\n]}}\n", known_failures_version,
        fields_beside(cases::parse_bounded_json(earlier).value_or(Json::object()), "known_failures entries"),
        separated(texts, ","));
}

std::expected<std::vector<KnownFailure>, std::string> parse_known_failures(std::string_view text) {
    const Json root = TRY(cases::parse_bounded_json(text));
    if (!root.is_object() || !root.contains("known_failures") || !root.contains("entries") ||
        !root["entries"].is_array()) {
        return std::unexpected(R"(the file needs a "known_failures" version and a list of "entries")");
    }
    if (root["known_failures"] != known_failures_version) {
        return std::unexpected(fmt::format("this loadproof reads version {} of the format", known_failures_version));
    }
    std::vector<KnownFailure> entries;
    for (const Json& entry : root["entries"]) {
        auto known = entry_in(entry);
        if (!known) return std::unexpected(fmt::format("entries[{}] {}", entries.size(), known.error()));
        entries.push_back(std::move(*known));
    }
    return entries;
}

}  // namespace loadproof::runner
