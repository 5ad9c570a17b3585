#include "case_file/case_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case/separated.hpp"
#include "case_file/case_schema.hpp"
#include "case_file/fields_json.hpp"
#include "case_file/validity.hpp"
#include "oracle/bounded_json.hpp"

namespace loadproof::cases {
namespace {

using Json = nlohmann::ordered_json;

// Whatever is short stays on one line, so that a tensor or a layer reads as a row.
std::string laid_out(const Json& value, std::size_t depth, bool on_one_line = false) {
    if (!value.is_structured()) return value.dump(-1, ' ', true, Json::error_handler_t::replace);
    if (!on_one_line && depth > 0 && value.size() <= 100) {
        if (std::string line = laid_out(value, depth, true); line.size() + (2 * depth) <= 100) return line;
    }
    std::vector<std::string> items;
    for (const auto& [key, item] : value.items()) {
        items.push_back((value.is_object() ? Json(key).dump() + ": " : "") + laid_out(item, depth + 1, on_one_line));
    }
    const std::string_view brackets = value.is_object() ? "{}" : "[]";
    if (on_one_line) return fmt::format("{}{}{}", brackets[0], separated(items, ", "), brackets[1]);
    const std::string margin = '\n' + std::string(2 * depth, ' ');
    return fmt::format("{0}{1}  {2}{1}{3}", brackets[0], margin, separated(items, ',' + margin + "  "), brackets[1]);
}

Answer answer_in(FieldReader& reader, Json& root) {
    if (!root.contains("expected")) reject("", "has no \"expected\"");
    Json json = std::move(root["expected"]);
    root.erase("expected");
    if (!json.is_object()) reject(".expected", "must be an object");
    Answer answer;
    reader.take(json, ".expected", "refusal", answer.refusal);
    reader.take(json, ".expected", "verdict", answer.verdict);
    reader.take(json, ".expected", "none_for", answer.none_for);
    for (const auto& [name, value] : json.items())
        reader.read(value, ".expected." + name, answer.counts.emplace_back(Answer::Count{.name = name}).value);
    if (answer == Answer{}) reject(".expected", "expects nothing");
    return answer;
}

template <class Model>
int take_model(FieldReader& reader, Json& root, const std::string& key, Case& example) {
    Model model;
    if (!reader.take(root, "", key, model)) return 0;
    example.model = std::move(model);
    return 1;
}

CaseFile read_case_file(Json& root) {
    FieldReader reader;
    std::uint64_t version = 0;
    if (!root.is_object() || !reader.take(root, "", "loadproof_case", version))
        reject("", "has no \"loadproof_case\" version");
    if (version != case_file_version) {
        reject("", fmt::format("is version {}, and this loadproof reads version {}", version, case_file_version));
    }

    CaseFile file;
    reader.take_pack(root);
    int models = take_model<SafetensorsModel>(reader, root, "safetensors", file.example);
    models += take_model<GgufModel>(reader, root, "gguf", file.example);
    models += take_model<TableModel>(reader, root, "table", file.example);
    models += take_model<PhysicalMachine>(reader, root, "machine", file.example);
    models += take_model<Manifest>(reader, root, "manifest", file.example);
    if (models != 1) reject("", R"(must have exactly one of "safetensors", "gguf", "table", "machine" and "manifest")");
    reader.take_fields(root, "", file);
    reader.take_fields(root, "", file.example);
    file.expected = answer_in(reader, root);
    reader.finish(root);
    if (const auto valid = check_validity(file.example); !valid)
        reject("", fmt::format("breaks a rule: {}", valid.error()));
    return file;
}

}  // namespace

std::string case_file_text(const CaseFile& file) {
    Json root{{"loadproof_case", case_file_version}};
    const bool is_a_manifest = file.example.manifest() != nullptr;
    FieldWriter writer;
    writer.write_fields(root, file);
    FieldWriter of_the_model{.may_pack = is_a_manifest};
    root[is_a_manifest ? "manifest" : std::string(name_of(file.example.format()))] =
        std::visit([&](const auto& model) { return of_the_model.json_of(model); }, file.example.model);
    writer.write_fields(root, file.example);

    Json& expected = root["expected"];
    if (!file.expected.refusal.empty()) expected["refusal"] = file.expected.refusal;
    for (const auto& [name, value] : file.expected.counts) expected[name] = value;
    if (!file.expected.verdict.empty()) expected["verdict"] = file.expected.verdict;
    if (!file.expected.none_for.empty()) expected["none_for"] = file.expected.none_for;
    of_the_model.add_pack(root);
    return laid_out(root, 0) + '\n';
}

std::expected<CaseFile, std::string> parse_case_file(std::string_view text) {
    auto root = parse_bounded_json(text);
    if (!root) return std::unexpected(root.error());
    try {
        return read_case_file(*root);
    } catch (const std::invalid_argument& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace loadproof::cases
