#include <fmt/core.h>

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

void append_map(std::string& json, const SafetensorsModel& model, const Case& example, std::string_view newline) {
    if (example.has(map_null)) return append_all(json, "null");
    if (example.has(map_empty)) return append_all(json, "{}");
    if (example.has(map_not_an_object)) return append_all(json, "[", file_value(example, 0, Spelling::plain), "]");

    JsonMembers entries;
    std::string name;
    const auto add = [&](const Tensor& tensor, std::uint64_t copy, const std::string& file) {
        std::string& entry = entries.next();
        append_all(entry, newline, "    ");
        append_json_string(entry, name_of_copy(tensor, copy, name), model.escapes);
        append_all(entry, ": ", file);
    };
    for (std::size_t shard = 0; shard < model.shards.size(); ++shard) {
        const std::string plain = file_value(example, shard, Spelling::plain);
        for (const Tensor& tensor : model.shards[shard].tensors) {
            if (tensor.listing == Listing::unlisted) continue;
            const bool is_plain = tensor.spelling == Spelling::plain;
            const std::string respelled = is_plain ? "" : file_value(example, shard, tensor.spelling);
            for (std::uint64_t copy = 0; copy < tensor.copies; ++copy) add(tensor, copy, is_plain ? plain : respelled);
            if (tensor.listing == Listing::twice) add(tensor, 0, plain);
        }
    }
    if (example.has(tensor_in_two_files)) add(model.shards[0].tensors[0], 0, file_value(example, 1, {}));

    json.reserve(json.size() + entries.length() + 256);
    json += '{';
    entries.append_to(json, model.order);
    append_all(json, newline, "  }");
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
    std::size_t members = model.index == Index::weight_map ? 2 : 1;
    if (example.has(map_twice)) ++members;

    std::string json = "{";
    for (const std::size_t position : positions_in(model.order, members)) {
        append_all(json, std::string_view(json.size() > 1 ? "," : ""), newline, "  ");
        if (position == 0 || model.index != Index::weight_map) {
            append_all(json, R"("metadata": )", metadata_value(model, example, image));
        } else {
            append_map(json += R"("weight_map": )", model, example, newline);
        }
    }
    append_all(json, newline, "}", newline);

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
