#include <fmt/format.h>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

// The JSON value that names a tensor's file.
std::string file_value(const Case& example, std::size_t shard, Spelling spelling) {
    const SafetensorsModel& model = *example.safetensors();
    if (example.has(file_name_not_a_string, shard)) return "7";

    std::string name = model.shards[shard].path;
    if (spelling == Spelling::leading_dot) name.insert(0, "./");
    if (spelling == Spelling::doubled_slash)
        name.contains('/') ? name.insert(name.find('/'), "/") : name.insert(0, ".//");
    if (example.has(absolute_path, shard)) name.insert(0, "/nonexistent/");
    if (example.has(parent_step, shard)) name.insert(0, "up/../");

    std::string value;
    append_json_string(value, name, model.escapes);
    return value;
}

std::string map_value(const SafetensorsModel& model, const Case& example, std::string_view newline) {
    if (example.has(map_null)) return "null";
    if (example.has(map_empty)) return "{}";
    if (example.has(map_not_an_object)) return '[' + file_value(example, 0, Spelling::plain) + ']';

    std::vector<std::string> entries;
    std::string key;
    const auto add = [&](const std::string& tensor, const std::string& file) {
        key.clear();
        append_json_string(key, tensor, model.escapes);
        entries.push_back(joined(newline, "    ", key, ": ", file));
    };
    for (std::size_t shard = 0; shard < model.shards.size(); ++shard) {
        for (const Tensor& tensor : model.shards[shard].tensors) {
            if (tensor.listing == Listing::unlisted) continue;
            const std::string file = file_value(example, shard, tensor.spelling);
            for (std::uint64_t copy = 0; copy < tensor.copies; ++copy) add(name_of_copy(tensor, copy), file);
            if (tensor.listing == Listing::twice) add(name_of_copy(tensor, 0), file_value(example, shard, {}));
        }
    }
    if (example.has(tensor_in_two_files)) add(name_of_copy(model.shards[0].tensors[0], 0), file_value(example, 1, {}));

    std::string json = "{";
    for (const std::size_t position : positions_in(model.order, entries.size())) {
        if (json.size() > 1) json += ',';
        json += entries[position];
    }
    return json.append(newline).append("  }");
}

std::string metadata_value(const SafetensorsModel& model, const Case& example, const Image& image) {
    std::uint64_t file_bytes = 0;
    for (const Image::ModelFile& file : image.model_files) file_bytes += file.bytes;

    const std::uint64_t exact = image.indexed_bytes;
    switch (example.has(files_below_total_size) ? TotalSize::too_large : model.total_size) {
        case TotalSize::exact: return fmt::format(R"({{"total_size": {}}})", exact);
        case TotalSize::absent: return R"({"total_parameters": 1})";
        case TotalSize::too_small: return fmt::format(R"({{"total_size": {}}})", exact / 2);
        case TotalSize::too_large: return fmt::format(R"({{"total_size": {}}})", file_bytes + 1);
        case TotalSize::as_float: return fmt::format(R"({{"total_size": {}.0}})", exact);
        case TotalSize::as_string: return fmt::format(R"({{"total_size": "{}"}})", exact);
    }
    std::unreachable();
}

}  // namespace

std::string render_index(const SafetensorsModel& model, const Case& example, const Image& image) {
    if (example.has(index_empty_file)) return "";
    if (example.has(index_not_an_object)) return "[]";

    const std::string_view newline = model.crlf ? "\r\n" : "\n";
    std::vector<std::string> members{R"("metadata": )" + metadata_value(model, example, image)};
    if (model.index == Index::weight_map) members.push_back(R"("weight_map": )" + map_value(model, example, newline));
    if (example.has(map_twice)) members.push_back(members.back());

    std::string json = "{";
    for (const std::size_t position : positions_in(model.order, members.size())) {
        json.append(json.size() > 1 ? "," : "").append(newline).append("  ").append(members[position]);
    }
    json.append(newline).append("}").append(newline);

    if (example.has(index_cut_short)) json.resize(json.rfind(':'));
    if (example.has(index_trailing_data)) json += json;
    if (example.has(index_in_utf16)) {
        std::string wide = "\xFF\xFE";
        for (const char c : json) wide += {c, '\0'};
        return wide;
    }
    if (model.byte_order_mark) json.insert(0, utf8_mark);
    return json;
}

}  // namespace loadproof::cases
