#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/separated.hpp"
#include "render/image.hpp"
#include "render/json_text.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

std::string type_value(std::string name, TypeSpelling spelling, std::size_t position) {
    if (spelling == TypeSpelling::mixed) spelling = static_cast<TypeSpelling>(position % 3);
    if (spelling == TypeSpelling::ids) return std::to_string(ggml_type_named(name).id);
    if (spelling == TypeSpelling::lower_case) {
        std::ranges::transform(name, name.begin(), [](char c) { return static_cast<char>(std::tolower(c)); });
    }
    return '"' + name + '"';
}

// What a damage puts in the place of the entry's down type.
std::optional<std::string> damaged_type(const Case& example, std::size_t entry) {
    if (!example.damage || example.damage->target != entry) return std::nullopt;
    const std::uint64_t variety = entry + example.geometry()->experts;
    switch (example.damage->kind) {
        case entry_type_is_true: return "true";
        case entry_type_is_null: return "null";
        case entry_unknown_name: return variety % 2 == 0 ? R"("Q4_K_M")" : R"("")";
        case entry_unknown_id: return variety % 2 == 0 ? "200" : "4294967296";
        case entry_negative_id: return "-1";
        case entry_retired_id: return std::to_string(retired_ggml_ids.at(variety % retired_ggml_ids.size()));
        case entry_partial_block: return R"("Q6_K")";
        default: return std::nullopt;
    }
}

std::string render_entry(const TableModel& model, const Case& example, std::size_t entry) {
    const Layer& layer = model.geometry.layers[entry];
    std::string up = type_value(layer.up, model.spelling, entry + 1);
    if (example.has(entry_not_an_object, entry)) return up;

    std::vector<std::string> fields;
    if (example.has(entry_misspelt_key, entry)) {
        fields.push_back(R"("gates": )" + up);
    } else if (!layer.gate.empty() && !example.has(entry_without_gate, entry)) {
        fields.push_back(R"("gate": )" + type_value(layer.gate, model.spelling, entry));
    }
    fields.push_back(R"("up": )" + up);
    if (!example.has(entry_without_down, entry)) {
        fields.push_back(R"("down": )" +
                         damaged_type(example, entry).value_or(type_value(layer.down, model.spelling, entry + 2)));
    }
    return fmt::format("{{{}}}", separated(fields, ", "));
}

}  // namespace

Image render(const TableModel& model, const Case& example) {
    const auto& [hidden, intermediate, experts, layers] = model.geometry;
    std::vector<std::string> entries;
    for (std::size_t entry = 0; entry < layers.size() && !example.has(layers_empty); ++entry) {
        entries.push_back(render_entry(model, example, entry));
    }
    if (example.has(layers_too_many)) entries.push_back(entries.back());

    std::string json = fmt::format(R"({}{{"layer_table": {}, )", model.byte_order_mark ? utf8_mark : "",
                                   example.has(table_version_2) ? 2 : 1);
    if (!example.has(hidden_missing)) json += fmt::format(R"("hidden": {}, )", hidden);
    json += fmt::format(R"("intermediate": {}, )", example.has(intermediate_zero) ? 0 : intermediate);
    json += fmt::format(R"("experts": {}{}, )", example.has(experts_negative) ? "-" : "", experts);
    json += fmt::format(R"("layer_count": {},)", layers.size() + (example.has(layers_too_few) ? 1 : 0));
    json += fmt::format("\n \"layers\": [\n  {}]}}\n", separated(entries, ",\n  "));
    if (example.has(table_cut_short)) json.resize(json.size() - 3);

    Image image{.named_file = std::string(table_name)};
    image.add(image.named_file, Node::with_text(std::move(json)));
    return image;
}

}  // namespace loadproof::cases
