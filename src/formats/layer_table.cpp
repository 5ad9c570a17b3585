#include "formats/layer_table.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"

namespace loadproof {
namespace {

Result<JsonValue> sole_value(JsonObject table, std::string_view key, std::string_view path) {
    std::optional<JsonValue> found;
    for (const auto [name, value] : table) {
        if (name != key) continue;
        if (found) return refuse(Code::incomplete_metadata, path, "it gives \"{}\" twice", key);
        found = value;
    }
    if (!found) return refuse(Code::incomplete_metadata, path, "it has no \"{}\"", key);
    return *found;
}

Result<std::uint64_t> positive_count(JsonObject table, std::string_view key, std::string_view path) {
    const JsonValue value = TRY(sole_value(table, key, path));
    if (const auto count = as<std::uint64_t>(value); count && *count > 0) return *count;
    return refuse(Code::incomplete_metadata, path, "\"{}\" must be a whole number above zero, not {}", key,
                  described(value));
}

Result<const ElementType*> read_type(JsonValue value, std::uint64_t row, std::string_view where,
                                     std::string_view path) {
    const ElementType* type = nullptr;
    if (const auto name = as<std::string_view>(value)) {
        type = ggml_type(*name);
    } else if (const auto id = as<std::uint64_t>(value)) {
        type = ggml_type(*id);
    } else if (!value.is_int64()) {
        return refuse(Code::incomplete_metadata, path, "{} must be a ggml type's name or id, not {}", where,
                      described(value));
    }
    if (type == nullptr) {
        return refuse(Code::unknown_type, path, "{} is {}, a type that ggml does not have or has retired", where,
                      described(value));
    }
    if (!type->divides(row)) {
        return refuse(Code::mismatch, path, "{} has rows of {} elements, but {} comes in blocks of {}", where, row,
                      type->name, type->block_elements);
    }
    return type;
}

Result<LayerTable::Layer> read_layer(JsonValue entry, const LayerTable& table) {
    const std::size_t number = table.layers.size();
    const auto fields = as<JsonObject>(entry);
    if (!fields) {
        return refuse(Code::incomplete_metadata, table.path, "layers[{}] must be an object, not {}", number,
                      described(entry));
    }
    LayerTable::Layer layer;
    for (const auto [key, value] : *fields) {
        const ElementType** type = nullptr;
        if (key == "gate") type = &layer.gate;
        if (key == "up") type = &layer.up;
        if (key == "down") type = &layer.down;
        // A misspelt "gate" must not read as ungated.
        if (type == nullptr || *type != nullptr) {
            return refuse(Code::incomplete_metadata, table.path,
                          "layers[{}] has {}, where gate, up and down are each expected once", number, excerpt(key));
        }
        const std::uint64_t row = key == "down" ? table.intermediate : table.hidden;
        *type = TRY(read_type(value, row, fmt::format("layers[{}].{}", number, key), table.path));
    }
    if (layer.up == nullptr || layer.down == nullptr) {
        return refuse(Code::incomplete_metadata, table.path, "layers[{}] has no \"{}\"", number,
                      layer.up == nullptr ? "up" : "down");
    }
    if (number > 0 && (layer.gate == nullptr) != (table.layers.front().gate == nullptr)) {
        return refuse(Code::incomplete_metadata, table.path, "only one of layers[0] and layers[{}] has a gate", number);
    }
    return layer;
}

}  // namespace

Result<LayerTable> read_layer_table(File& file) {
    const std::string& path = file.path();
    JsonParser parser(Code::incomplete_metadata);
    const JsonObject root = TRY(parser.parse_file(file, limits::table_bytes));
    if (const auto version = TRY(positive_count(root, "layer_table", path)); version != 1) {
        return refuse(Code::unsupported, path, "it is layer_table version {}; version 1 can be read", version);
    }

    LayerTable table{.path = path};
    table.hidden = TRY(positive_count(root, "hidden", path));
    table.intermediate = TRY(positive_count(root, "intermediate", path));
    table.experts = TRY(positive_count(root, "experts", path));
    const std::uint64_t layer_count = TRY(positive_count(root, "layer_count", path));

    const auto entries = as<JsonArray>(TRY(sole_value(root, "layers", path)));
    if (!entries || entries->size() == 0) {
        return refuse(Code::incomplete_metadata, path, "\"layers\" must be a list with an entry for each layer");
    }
    if (entries->size() != layer_count) {
        return refuse(Code::mismatch, path, "layer_count is {}, but \"layers\" lists {}", layer_count, entries->size());
    }
    if (layer_count > limits::layers) {
        return refuse(Code::over_limit, path, "it has {} layers, and the limit is {}", grouped(layer_count),
                      grouped(limits::layers));
    }
    for (const JsonValue entry : *entries) table.layers.push_back(TRY(read_layer(entry, table)));
    return table;
}

}  // namespace loadproof
