// The weights and the cache of each layer, for an estimate whose headers were read.
#include "core/size_text.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"

namespace loadproof {
namespace {

struct LayerRow {
    std::string name;
    const Tensors* tensors;
    std::optional<Bytes> cache_bytes;
};

std::vector<LayerRow> rows_of(const Estimate& estimate) {
    const Layers& layers = estimate.model->layers();
    const std::vector<Bytes> caches = estimate.cache.value_or(Cache()).layer_bytes;
    // The cache is that of the decoder, which is taken to be the deepest stack that is no tower.
    const auto depth = [](const auto& stack) {
        return is_beside_the_main_stack(stack.first) ? 0 : stack.second.size();
    };
    const auto decoder = std::ranges::max_element(layers.stacks, {}, depth);
    std::vector<LayerRow> rows{{"input", &layers.input}};
    for (const auto& [name, stack] : layers.stacks) {
        for (const auto& [number, tensors] : stack) {
            rows.push_back({fmt::format("{}{}", name, number), &tensors});
            if (name == decoder->first && number < caches.size()) rows.back().cache_bytes = caches[number];
        }
    }
    rows.insert(rows.end(), {{"output", &layers.output}, {"other", &layers.other}});
    return rows;
}

}  // namespace

std::string layers_text(const Estimate& estimate) {
    constexpr std::string_view columns = "{:>11}{:>12}{:>12}{:>12}  {}\n";
    std::string text = '\n' + fmt::format(columns, "tensors", "attention", "experts", "cache", "layer");
    for (const auto& [name, tensors, cache_bytes] : rows_of(estimate)) {
        text +=
            fmt::format(columns, in_binary_units(tensors->bytes()), in_binary_units(tensors->bytes(Role::attention)),
                        in_binary_units(tensors->bytes(Role::experts)),
                        cache_bytes ? in_binary_units(*cache_bytes) : "-", printable(name));
    }
    return text;
}

void write_layers(JsonWriter& json, const Estimate& estimate) {
    json.objects("layers", rows_of(estimate), [&](const LayerRow& row) {
        json.field("name", row.name).field("tensor_bytes", row.tensors->bytes());
        json.field("attention_bytes", row.tensors->bytes(Role::attention));
        json.field("expert_bytes", row.tensors->bytes(Role::experts)).field("cache_bytes", row.cache_bytes);
    });
}

}  // namespace loadproof
