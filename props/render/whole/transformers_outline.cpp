// Writes out a model type's outline for one whole model: its config and its tensors.
#include <map>

#include <fmt/core.h>

#include "case/separated.hpp"
#include "render/json_text.hpp"
#include "render/render_gguf.hpp"
#include "render/render_safetensors.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using ConfigTexts = std::map<std::string_view, std::string>;

bool is_of_a_layer(const OutlineRow& row) { return row.name.starts_with("blk."); }

std::string name_in(const Case& example, std::size_t layer, const OutlineRow& row) {
    if (!is_of_a_layer(row)) return std::string(row.name);
    const ConfigType& type = config_type_of(example);
    const bool is_named_mtp = layer == example.decoder->blocks.size() && type.has(ConfigType::named_mtp);
    return joined(is_named_mtp ? "mtp.layers.0" : joined(type.layers, layer), row.name.substr(3));
}

// Without its closing brace.
std::string text_of(const ConfigTexts& fields) {
    std::vector<std::string> lines;
    for (const auto& [name, value] : fields) {
        if (!value.empty()) lines.push_back(fmt::format("  \"{}\": {}", name, value));
    }
    return fmt::format("{{\n{}\n", separated(lines, ",\n"));
}

std::string_view layer_type_of(const Case& example, std::size_t layer) {
    const Decoder& decoder = *example.decoder;
    switch (true_mixer(decoder, layer)) {
        case Mixer::sliding: return decoder.architecture == "llama4" ? "chunked_attention" : "sliding_attention";
        case Mixer::recurrent:
            return outline_of(decoder.architecture)->recurrence == Recurrence::convolution ? "conv"
                                                                                           : "linear_attention";
        case Mixer::feed_forward: return example.stored_experts() != nullptr ? "moe" : "mlp";
        case Mixer::attention: break;
    }
    return "full_attention";
}

std::string pattern_of(const Case& example) {
    const std::map<std::string_view, char> letters{
        {"linear_attention", 'M'}, {"full_attention", '*'}, {"moe", 'E'}, {"mlp", '-'}};
    std::string pattern;
    for (std::size_t layer = 0; layer < example.decoder->blocks.size(); ++layer)
        pattern += letters.at(layer_type_of(example, layer));
    return '"' + pattern + '"';
}

void add_lists(ConfigTexts& fields, const Case& example) {
    const auto by_layer = [&example](const auto& word_of) {
        std::vector<std::string_view> words(example.decoder->blocks.size());
        for (std::size_t layer = 0; layer < words.size(); ++layer) words[layer] = word_of(layer);
        return fmt::format(R"(["{}"])", separated(words, R"(", ")"));
    };
    const bool lists_blocks = outline_of(example.decoder->architecture)->has(lists_feed_forward);
    if (config_type_of(example).has(ConfigType::lists_layers))
        fields[lists_blocks ? "layers_block_type" : "layer_types"] =
            by_layer(std::bind_front(layer_type_of, std::cref(example)));
    if (config_type_of(example).has(ConfigType::lists_mlps))
        fields["mlp_layer_types"] = by_layer(
            [&](std::size_t layer) { return layer < example.stored_experts()->leading_dense ? "dense" : "sparse"; });
}

void add_usual_fields(ConfigTexts& fields, const Decoder& decoder) {
    constexpr std::array dtypes{R"("bfloat16")", R"("float16")", R"("float32")"};
    constexpr std::array ropes{"", R"("linear")", R"("dynamic")", R"("yarn", "beta_fast": 32.0, "beta_slow": 1.0)",
                               R"("llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0)"};
    const Body& body = *decoder.body;
    for (const auto& [name, value] : cache_fields_of(decoder)) fields[name] = fmt::format("{}", value);
    fields["model_type"] = fmt::format(R"("{}")", body.model_type);
    fields["dtype"] = dtypes.at(std::to_underlying(body.precision));
    fields["vocab_size"] = fmt::format("{}", body.vocabulary);
    fields["intermediate_size"] = fmt::format("{}", body.feed_forward);
    fields["tie_word_embeddings"] = fmt::format("{}", body.is_tied);
    fields.insert({{"pad_token_id", "0"}, {"bos_token_id", "1"}, {"eos_token_id", "2"}});
    if (body.rope == RopeScaling::none) return;
    fields["rope_scaling"] =
        fmt::format(R"({{"rope_type": {}, "factor": 4.0, "original_max_position_embeddings": {}}})",
                    ropes.at(std::to_underlying(body.rope)), decoder.trained_context / 4);
}

ConfigTexts wrapped(ConfigTexts text, std::string_view type) {
    ConfigTexts outer{{"tie_word_embeddings", text["tie_word_embeddings"]}};
    for (const char* name : {"architectures", "vision_config", "model_type"}) outer.insert(text.extract(name));
    text["model_type"] = fmt::format(R"("{}_text")", type);
    outer["text_config"] = text_of(text) + '}';
    return outer;
}

}  // namespace

std::string whole_config(const Case& example) {
    constexpr std::string_view placeholder = "EMBEDDING";
    const ConfigType& type = config_type_of(example);
    const std::uint64_t embedding = example.decoder->embedding();
    const OutlineValues values(example, 0);
    ConfigTexts fields;
    add_usual_fields(fields, *example.decoder);
    add_lists(fields, example);
    const auto set = [&](const OutlineRow& row) {
        std::string& field = fields[row.name] =
            row.values.empty() ? std::string(row.text) : fmt::format("{}", values.of(row).front());
        if (field == "DTYPE") field = fields["dtype"];
        if (field == "PATTERN") {
            field = pattern_of(example);
            fields["layers_block_type"].clear();
        }
        if (field.contains(placeholder))
            field.replace(field.find(placeholder), placeholder.size(), fmt::format("{}", embedding));
    };
    for (const OutlineRow& row : type.rows) {
        if (!row.is_a_tensor() && values.admit(row)) set(row);
    }
    for (const Extra* extra : extras_in(example)) {
        if (!extra->is_a_file()) set(extra->row);
    }
    if (example.has(DamageKind::config_size_wrong)) fields["hidden_size"] = fmt::format("{}", embedding + 1);
    if (example.has(DamageKind::config_size_infinite)) fields["hidden_size"] = "Infinity";
    if (type.has(ConfigType::wraps_its_text)) fields = wrapped(std::move(fields), type.name);
    const Body& body = *example.body();
    if (!body.published_as.empty()) append_json_string(fields["_name_or_path"], body.published_as, false);
    if (body.quantisation != Quantisation::none) fields["quantization_config"] = quantization_config(example);
    if (body.quantisation == Quantisation::mlx) fields["quantization"] = fields["quantization_config"];
    return text_of(fields) + (example.has(DamageKind::config_cut_short) ? "" : "}\n");
}

std::string prefix_of_experts(const Case& example, std::size_t layer) {
    return name_in(example, layer,
                   *std::ranges::find(config_type_of(example).rows, OutlineRow::Kind::experts, &OutlineRow::kind));
}

// The rows before the first of a layer are written once, and the others for each layer.
SafetensorsModel with_whole_tensors(const Case& example) {
    std::vector<Tensor> tensors;
    const auto add = [&](std::span<const OutlineRow> rows, std::size_t layer) {
        const OutlineValues values(example, layer);
        for (const OutlineRow& row : rows) {
            if (!row.is_a_tensor() || !values.admit(row)) continue;
            if (row.kind == OutlineRow::Kind::experts) {
                std::ranges::move(expert_tensors(example, layer), std::back_inserter(tensors));
            } else {
                tensors.push_back({.name = name_in(example, layer, row), .dtype = "BF16", .shape = values.of(row)});
            }
        }
    };
    const std::vector<OutlineRow>& rows = config_type_of(example).rows;
    const auto of_layers = std::ranges::find_if(rows, is_of_a_layer);
    add({rows.begin(), of_layers}, 0);
    for (std::size_t layer = 0; layer < example.decoder->blocks.size() + (example.body()->has_mtp ? 1 : 0); ++layer)
        add({of_layers, rows.end()}, layer);

    SafetensorsModel model = *example.safetensors();
    tensors = as_served(std::move(tensors), *example.body());
    for (std::size_t i = 0; i < tensors.size(); ++i)
        model.shards[i * model.shards.size() / tensors.size()].tensors.push_back(std::move(tensors[i]));
    return model;
}

}  // namespace loadproof::cases
