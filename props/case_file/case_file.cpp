#include "case_file/case_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "case_file/bounded_json.hpp"
#include "case_file/case_schema.hpp"
#include "case_file/validity.hpp"

namespace loadproof::cases {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json json_of(const T& value);

template <Described T>
void write_fields(Json& object, const T& value) {
    const T plainest{};
    for_each_field<T>([&](const auto& field) {
        const auto& member = value.*field.member;
        if (field.is_required || member != plainest.*field.member) object[field.name] = json_of(member);
    });
}

template <class T>
Json json_of(const T& value) {
    if constexpr (Described<T>) {
        Json object = Json::object();
        write_fields(object, value);
        return object;
    } else if constexpr (std::is_enum_v<T>) {
        return std::string(name_of(value));
    } else if constexpr (std::integral<T> || std::same_as<T, std::string>) {
        return value;
    } else if constexpr (IsOptional<T>) {
        return value ? json_of(*value) : Json();
    } else {
        Json array = Json::array();
        for (const auto& item : value) array.push_back(json_of(item));
        return array;
    }
}

// Whatever is short stays on one line, so that a tensor or a layer reads as a row.
std::string laid_out(const Json& value, std::size_t depth, bool on_one_line = false) {
    if (!value.is_structured()) return value.dump(-1, ' ', true, Json::error_handler_t::replace);
    if (!on_one_line && depth > 0) {
        if (std::string line = laid_out(value, depth, true); line.size() + (2 * depth) <= 100) return line;
    }
    std::vector<std::string> items;
    for (const auto& [key, item] : value.items()) {
        items.push_back((value.is_object() ? Json(key).dump() + ": " : "") + laid_out(item, depth + 1, on_one_line));
    }
    const std::string_view brackets = value.is_object() ? "{}" : "[]";
    if (on_one_line) return fmt::format("{}{}{}", brackets[0], fmt::join(items, ", "), brackets[1]);
    const std::string margin = '\n' + std::string(2 * depth, ' ');
    return fmt::format("{0}{1}  {2}{1}{3}", brackets[0], margin, fmt::join(items, ',' + margin + "  "), brackets[1]);
}

[[noreturn]] void reject(std::string_view where, std::string_view why) {
    throw std::invalid_argument(fmt::format("{} {}", where.empty() ? "the file" : where.substr(1), why));
}

template <class T>
void read(Json& json, const std::string& where, T& value);

// Removes each field that it reads, so that what is left is unknown.
template <class T>
bool take(Json& object, const std::string& where, const std::string& key, T& value) {
    if (!object.contains(key)) return false;
    read(object[key], fmt::format("{}.{}", where, key), value);
    object.erase(key);
    return true;
}

template <Described T>
void take_fields(Json& object, const std::string& where, T& value) {
    for_each_field<T>([&](const auto& field) {
        if (!take(object, where, field.name, value.*field.member) && field.is_required) {
            reject(where, fmt::format("has no \"{}\"", field.name));
        }
    });
}

void reject_leftovers(const Json& object, const std::string& where) {
    if (!object.empty()) reject(where, fmt::format("has the unknown field \"{}\"", object.begin().key()));
}

void read_answer(Json& json, const std::string& where, Answer& answer) {
    take(json, where, "refusal", answer.refusal);
    take(json, where, "verdict", answer.verdict);
    for (const auto& [name, value] : json.items()) {
        read(value, fmt::format("{}.{}", where, name), answer.counts.emplace_back(Answer::Count{.name = name}).value);
    }
    if (answer == Answer{}) reject(where, "expects nothing");
    json.clear();
}

template <class T>
void read(Json& json, const std::string& where, T& value) {
    if constexpr (Described<T> || std::same_as<T, Answer>) {
        if (!json.is_object()) reject(where, "must be an object");
        if constexpr (Described<T>) {
            take_fields(json, where, value);
        } else {
            read_answer(json, where, value);
        }
        reject_leftovers(json, where);
    } else if constexpr (std::is_enum_v<T>) {
        const auto names = names_for(value);
        const auto found = std::ranges::find(names, json.is_string() ? json.get<std::string>() : "");
        if (found == names.end()) reject(where, fmt::format("must be one of: {}", fmt::join(names, ", ")));
        value = static_cast<T>(found - names.begin());
    } else if constexpr (std::same_as<T, bool>) {
        if (!json.is_boolean()) reject(where, "must be true or false");
        value = json.get<bool>();
    } else if constexpr (std::integral<T>) {
        if (!json.is_number_unsigned()) reject(where, "must be a whole number, zero or more");
        value = json.get<T>();
    } else if constexpr (std::same_as<T, std::string>) {
        if (!json.is_string()) reject(where, "must be a string");
        value = json.get<std::string>();
    } else if constexpr (IsOptional<T>) {
        read(json, where, value.emplace(typename T::value_type{}));
    } else {
        if (!json.is_array()) reject(where, "must be a list");
        for (Json& item : json) {
            const std::string place = fmt::format("{}[{}]", where, value.size());
            read(item, place, value.emplace_back());
        }
    }
}

template <class Model>
void take_model(Json& root, Format format, Case& example, int& models) {
    if (Model model; take(root, "", std::string(name_of(format)), model)) {
        example.model = std::move(model);
        ++models;
    }
}

CaseFile read_case_file(Json& root) {
    std::uint64_t version = 0;
    if (!root.is_object() || !take(root, "", "loadproof_case", version))
        reject("", "has no \"loadproof_case\" version");
    if (version != case_file_version) {
        reject("", fmt::format("is version {}, and this loadproof reads version {}", version, case_file_version));
    }

    CaseFile file;
    int models = 0;
    take_model<SafetensorsModel>(root, Format::safetensors, file.example, models);
    take_model<GgufModel>(root, Format::gguf, file.example, models);
    take_model<TableModel>(root, Format::table, file.example, models);
    if (models != 1) reject("", R"(must have exactly one of "safetensors", "gguf" and "table")");
    take_fields(root, "", file);
    take_fields(root, "", file.example);
    if (!take(root, "", "expected", file.expected)) reject("", "has no \"expected\"");
    reject_leftovers(root, "");

    if (const auto valid = check_validity(file.example); !valid)
        reject("", fmt::format("breaks a rule: {}", valid.error()));
    return file;
}

}  // namespace

std::string case_file_text(const CaseFile& file) {
    Json root{{"loadproof_case", case_file_version}};
    write_fields(root, file);
    root[std::string(name_of(file.example.format()))] =
        std::visit([](const auto& model) { return json_of(model); }, file.example.model);
    write_fields(root, file.example);

    Json& expected = root["expected"];
    if (!file.expected.refusal.empty()) expected["refusal"] = file.expected.refusal;
    for (const auto& [name, value] : file.expected.counts) expected[name] = value;
    if (!file.expected.verdict.empty()) expected["verdict"] = file.expected.verdict;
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
