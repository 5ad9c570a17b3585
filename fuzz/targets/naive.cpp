#include "fuzz/targets/naive.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "case/model_facts.hpp"
#include "case/paths.hpp"

namespace loadproof::fuzz {
namespace {

using Json = nlohmann::json;
using cases::Wide;

// nlohmann takes a NUL for the end of the text.
Json parsed(std::string_view text) { return text.contains('\0') ? Json() : Json::parse(text, nullptr, false); }

std::optional<std::string> naive_path(const std::string& name) {
    const std::string last = cases::last_step_of(name);
    if (name.contains('\0') || name.starts_with('/') || std::ranges::count(cases::steps_of(name, '/'), "..") > 0 ||
        last.empty() || last == ".")
        return std::nullopt;
    return cases::plain_path(name);
}

Wide naive_matrix(const Json& type, std::uint64_t row, std::uint64_t rows) {
    for (const cases::GgmlType& known : cases::ggml_types) {
        std::string name = type.is_string() ? type.get<std::string>() : "";
        for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
        if (name == known.name || type == known.id) return cases::matrix_bytes(known.name, row, rows);
    }
    return 0;
}

}  // namespace

std::optional<std::map<std::string, std::string>> naive_index(std::string_view text) {
    const Json root = parsed(text);
    std::map<std::string, std::string> files;
    if (!root.is_object()) return std::nullopt;
    if (!root.contains("weight_map")) return files;
    if (!root["weight_map"].is_object() || root["weight_map"].empty()) return std::nullopt;
    for (const auto& [tensor, name] : root["weight_map"].items()) {
        const auto path = name.is_string() ? naive_path(name) : std::nullopt;
        if (!path) return std::nullopt;
        files[tensor] = *path;
    }
    return files;
}

std::optional<std::uint64_t> naive_table_bytes(std::string_view text) {
    const Json table = parsed(text);
    if (!table.is_object()) return std::nullopt;
    const std::uint64_t hidden = table.at("hidden");
    const std::uint64_t width = table.at("intermediate");
    Wide gate_up = 0;
    Wide down = 0;
    for (const Json& layer : table.at("layers")) {
        gate_up = std::max(gate_up, naive_matrix(layer.value("gate", Json()), hidden, width) +
                                        naive_matrix(layer.at("up"), hidden, width));
        down = std::max(down, naive_matrix(layer.at("down"), width, hidden));
    }
    const Wide slot = ((gate_up + 63) / 64 * 64) + ((down + 63) / 64 * 64);
    const Wide total = slot * table.at("experts").get<std::uint64_t>() * table.at("layers").size();
    return total < cases::count_limit ? std::optional(static_cast<std::uint64_t>(total)) : std::nullopt;
}

bool is_exotic_json(std::string_view text) {
    bool is_exotic = false;
    std::vector<std::set<std::string>> keys;
    const auto look = [&](int depth, Json::parse_event_t event, const Json& value) {
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        const bool repeats = event == Json::parse_event_t::key && !keys.back().insert(value).second;
        const bool is_huge = value.is_number_float() && std::abs(value.get<double>()) >= 0x1p63;
        is_exotic = is_exotic || repeats || is_huge || depth > 60;
        return true;
    };
    return Json::parse(text, look, false).is_discarded() || is_exotic;
}

}  // namespace loadproof::fuzz
