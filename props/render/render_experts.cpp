#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/pattern.hpp"
#include "render/render_safetensors.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

// One of a projection's tensors. `bank` counts among the projection's banks, for one that is copied as it is.
struct StoredPart {
    std::string suffix;
    std::string dtype;
    std::vector<std::uint64_t> shape;
    std::optional<std::size_t> bank;
};

std::vector<StoredPart> stored_parts(StoredFormat format, std::uint64_t rows, std::uint64_t columns) {
    const auto in = [](std::uint64_t block, std::uint64_t length) { return (length + block - 1) / block; };
    switch (format) {
        case StoredFormat::bf16: return {{"weight", rows % 2 == 0 ? "BF16" : "F16", {rows, columns}, 0}};
        case StoredFormat::q4_0: return {{"weight", "U8", {rows, 18 * in(32, columns)}, 0}};
        case StoredFormat::fp8_block:
            return {{"weight", "F8_E4M3", {rows, columns}, 0},
                    {"weight_scale_inv", "F32", {in(128, rows), in(128, columns)}}};
        case StoredFormat::nvfp4:
            return {{"weight", "U8", {rows, in(2, columns)}, 0},
                    {"weight_scale", "F8_E4M3", {rows, in(16, columns)}, 1},
                    {"weight_scale_2", "F32", {}},
                    {"input_scale", "F32", {}}};
        case StoredFormat::mxfp4:
            return {{"blocks", "U8",
                     columns % 32 == 0 ? std::vector{rows, columns / 32, std::uint64_t{16}}
                                       : std::vector{rows, in(2, columns)},
                     0},
                    {"scales", "U8", {rows, in(32, columns)}, 1},
                    {"bias", "BF16", {rows}, 2}};
        case StoredFormat::ds_fp4:
            return {{"weight", "I8", {rows, in(2, columns)}, 0}, {"scale", "F8_E8M0", {rows, in(32, columns)}, 1}};
        case StoredFormat::awq: break;
    }
    return {{"qweight", "I32", {columns, in(8, rows)}},
            {"qzeros", "I32", {in(128, columns), in(8, rows)}},
            {"scales", "F16", {in(128, columns), rows}}};
}

class LayerTensors {
public:
    LayerTensors(const Case& example, std::uint64_t layer)
        : experts_(*example.stored_experts()),
          layer_(layer),
          is_patterned_(is_loadable(example)),
          sized_(sized_format(example)) {
        const bool is_named_mtp = experts_.mtp == Mtp::named && layer == experts_.leading_dense + experts_.layers;
        start_ = is_named_mtp ? "mtp.layers.0"
                              : joined(std::string_view(experts_.nested_config ? "model.language_model." : "model."),
                                       "layers.", layer);
        start_ += experts_.short_names ? ".block_sparse_moe.experts." : ".mlp.experts.";
        if (example.body() != nullptr) start_ = prefix_of_experts(example, layer);
    }

    std::vector<Tensor> all() {
        const std::uint64_t width = experts_.intermediate;
        if (experts_.stacked && !experts_.ungated) {
            add("gate_up_proj", 2 * width, false, 0);
        } else {
            if (!experts_.ungated) add(experts_.short_names ? "w1" : "gate_proj", width, false, 0);
            add(experts_.short_names ? "w3" : "up_proj", width, false, experts_.ungated ? 0 : 1);
        }
        add(experts_.short_names ? "w2" : "down_proj", width, true, 0);
        return std::move(tensors_);
    }

private:
    void add(std::string_view projection, std::uint64_t width, bool is_down, std::size_t piece) {
        const StoredFormat format =
            experts_.first_layer_plain && layer_ == experts_.leading_dense ? StoredFormat::bf16 : experts_.format;
        const std::vector<StoredPart> parts =
            is_down ? stored_parts(format, experts_.hidden, width) : stored_parts(format, width, experts_.hidden);
        const std::size_t first_bank = is_down ? std::min<std::size_t>(parts.size(), 3) : 0;
        tensors_.reserve(3 * parts.size() * (experts_.stacked ? 1 : experts_.experts));
        for (const auto& [suffix, dtype, shape, bank] : parts) {
            Tensor tensor{.dtype = dtype, .shape = shape};
            if (bank && is_patterned_ && sized_ == format)
                tensor.pattern = {pattern_key(layer_, first_bank + *bank, piece), 0};
            if (experts_.stacked) {
                tensor.name = fmt::format("{}{}{}", start_, projection, suffix == "weight" ? "" : '_' + suffix);
                if (experts_.transposed && format == StoredFormat::bf16) std::ranges::reverse(tensor.shape);
                tensor.shape.insert(tensor.shape.begin(), experts_.experts);
                if (experts_.flat_stack) tensor.shape = {experts_.experts * shape.front(), shape.back()};
                tensors_.push_back(tensor);
            }
            for (std::uint64_t expert = 0; expert < experts_.experts && !experts_.stacked; ++expert) {
                if (tensor.pattern)
                    tensor.pattern->second = expert * static_cast<std::uint64_t>(bytes_of_one_copy(tensor));
                tensors_.emplace_back(tensor).name = joined(start_, expert, ".", projection, ".", suffix);
            }
        }
    }

    StoredExperts experts_;
    std::uint64_t layer_;
    bool is_patterned_;
    std::optional<StoredFormat> sized_;
    std::string start_;
    std::vector<Tensor> tensors_;
};

std::string dimension_fields(const StoredExperts& experts, const Case& example) {
    const auto one_if = [&example](DamageKind kind) -> std::uint64_t { return example.has(kind) ? 1 : 0; };
    const std::string hidden = example.has(DamageKind::config_size_infinite)
                                   ? "Infinity"
                                   : std::to_string(experts.hidden + one_if(DamageKind::config_size_wrong));
    std::string fields = experts.latent ? fmt::format(R"("hidden_size": 7, "moe_latent_size": {})", hidden)
                                        : R"("moe_latent_size": null, "hidden_size": )" + hidden;
    fields += fmt::format(R"(, "num_hidden_layers": {}, )", experts.leading_dense + experts.layers);
    fields += experts.ungated ? R"("mlp_hidden_act": "relu2", )" : R"("hidden_act": "silu", )";
    const std::uint64_t count = experts.experts + one_if(DamageKind::config_experts_wrong);
    if (experts.short_names)
        return fields + fmt::format(R"("intermediate_size": {}, "num_local_experts": {})", experts.intermediate, count);
    return fields + fmt::format(R"("intermediate_size": 5, "moe_intermediate_size": {}, "{}": {})",
                                experts.intermediate, experts.latent ? "n_routed_experts" : "num_experts", count);
}

std::string_view quantisation_of(const StoredExperts& experts) {
    switch (experts.format) {
        case StoredFormat::bf16: return "null";
        case StoredFormat::fp8_block: return R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";
        case StoredFormat::q4_0: return R"({"quant_method": "q4_0"})";
        case StoredFormat::mxfp4: return R"({"quant_method": "mxfp4"})";
        case StoredFormat::ds_fp4:
            return R"({"quant_method": "fp8", "weight_block_size": [128, 128], "expert_dtype": "fp4"})";
        case StoredFormat::awq: return R"({"quant_method": "awq", "bits": 4})";
        case StoredFormat::nvfp4: break;
    }
    if (experts.mixed_precision) {
        return R"({"quant_method": "compressed-tensors", "format": "mixed-precision", "config_groups": {
 "group_0": {"format": "float-quantized", "targets": ["re:.*self_attn.*"], "weights": {"block_structure": [128, 128]}},
 "group_1": {"format": "nvfp4-pack-quantized", "targets": ["re:.*mlp.*"], "weights": {"group_size": 16}}}})";
    }
    if (experts.short_names) return R"({"quant_method": "modelopt", "quant_algo": "NVFP4"})";
    return R"({"quant_method": "modelopt", "quant_algo": "MIXED_PRECISION", "quantized_layers": {"lm_head": {"quant_algo": "FP8"},
 "mtp.layers.0.mlp.experts": {"quant_algo": "FP8"}, "model.layers.0.mlp.experts": {"quant_algo": "W4A16_NVFP4"}}})";
}

}  // namespace

std::vector<Tensor> expert_tensors(const Case& example, std::uint64_t layer) {
    std::vector<Tensor> tensors = LayerTensors(example, layer).all();
    const bool lacks_down =
        example.has(DamageKind::experts_without_down) && layer == layers_with_stored_experts(example).front();
    std::erase_if(tensors, [&](const Tensor& tensor) {
        if (lacks_down) return tensor.name.contains("down_proj") || tensor.name.contains(".w2");
        return example.has(DamageKind::experts_without_gates) &&
               (tensor.name.contains(".gate_proj") || tensor.name.contains(".w1"));
    });
    return tensors;
}

SafetensorsModel with_experts_dealt(const Case& example) {
    SafetensorsModel model = *example.safetensors();
    const StoredExperts& experts = model.experts.value();
    const std::uint64_t end = experts.leading_dense + experts.layers + (experts.mtp == Mtp::none ? 0 : 1);
    std::size_t dealt = 0;
    Shard slices;
    for (std::uint64_t layer = experts.leading_dense; layer < end; ++layer) {
        for (Tensor& tensor : expert_tensors(example, layer)) {
            if (experts.sliced_by_rank) tensor.shape.back() = (tensor.shape.back() + 1) / 2;
            Shard& home = experts.sliced_by_rank ? slices : model.shards[dealt++ / 2 % model.shards.size()];
            home.tensors.push_back(std::move(tensor));
        }
    }
    for (int rank = 0; experts.sliced_by_rank && rank < 2; ++rank) {
        slices.path = fmt::format("extras-TP-00{}.safetensors", rank);
        model.shards.push_back(slices);
    }
    return model;
}

void add_configs(Image& image, const Case& example) {
    const StoredExperts& experts = *example.stored_experts();
    if (experts.no_config) return;
    const std::string dimensions = dimension_fields(experts, example);
    std::string json = experts.nested_config ? fmt::format(R"({{"hidden_size": 3, "{}_config": {{{}}})",
                                                           experts.latent ? "language" : "text", dimensions)
                                             : '{' + dimensions;
    json += fmt::format(R"(, "dtype": "{}")", experts.misleading_dtype ? "float32" : "bfloat16");
    if (experts.odd_numbers)
        json += R"(, "limit": [-Infinity, Infinity, NaN], "longest": 1000000000000000019884624838656)";
    if (experts.large_config) json.append(R"(, "note": ")").append(3'000'000, 'x') += '"';
    if (experts.quant_file) {
        image.add("hf_quant_config.json",
                  Node::with_text(fmt::format(R"({{"quantization": {}}})", quantisation_of(experts))));
    } else {
        json += fmt::format(R"(, "quantization_config": {})", quantisation_of(experts));
    }
    if (!example.has(DamageKind::config_cut_short)) json += "}\n";
    image.add("config.json", Node::with_text(std::move(json)));
}

}  // namespace loadproof::cases
