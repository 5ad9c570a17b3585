// What makes it less than plain whether a folder's safetensors are the model.

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/separated.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

std::string layer_tensor_name(LayerNames names, std::uint64_t layer) {
    switch (names) {
        case LayerNames::llama: return fmt::format("model.layers.{}.mlp.up_proj.weight", layer);
        case LayerNames::gpt2: return fmt::format("h.{}.attn.c_attn.weight", layer);
        case LayerNames::bert: return fmt::format("bert.encoder.layer.{}.output.dense.weight", layer);
        case LayerNames::from_one: return fmt::format("backbone.blocks.{}.mixer.weight", layer + 1);
        case LayerNames::albert: break;
    }
    return "albert.encoder.albert_layer_groups.0.albert_layers.0.ffn.weight";
}

std::vector<std::string> tensor_names_of(const LayerStack& stack) {
    std::vector<std::string> names;
    const std::uint64_t stored_layers = stack.names == LayerNames::albert ? 1 : stack.layers;
    for (std::uint64_t layer = 0; layer < stored_layers; ++layer) {
        if (layer != stack.missing) names.push_back(layer_tensor_name(stack.names, layer));
    }
    for (std::uint64_t layer = 0; stack.has_tower && layer <= stack.layers; ++layer)
        names.push_back(fmt::format("vision_tower.encoder.layers.{}.mlp.fc1.weight", layer));
    return names;
}

std::uint64_t bytes_of_the_model(const Image& image) {
    std::uint64_t bytes = 0;
    for (const Image::ModelFile& file : image.model_files) bytes += file.bytes;
    return bytes;
}

Node pickle_of(std::uint64_t bytes) { return {.head = "PK\3\4", .size = std::max<std::uint64_t>(bytes, 4)}; }

// Neither is larger than the model, but the two together are, by more than headers could explain.
void add_larger_pickles(Image& image) {
    const std::uint64_t half = (bytes_of_the_model(image) / 2) + (bytes_of_the_model(image) / 1024) + 1;
    image.add("pytorch_model-00001-of-00002.bin", pickle_of(half));
    image.add("pytorch_model-00002-of-00002.bin", pickle_of(half));
}

void add_copy_of_first_shard(Image& image, const SafetensorsModel& model) {
    image.add("copy.safetensors", render_shard(model.shards.front(), model, std::nullopt));
}

std::string incomplete_name() { return std::string(64, 'c') + ".0a1b2c3d.incomplete"; }

void add_neighbour(Image& image, const SafetensorsModel& model) {
    const std::uint64_t bytes = bytes_of_the_model(image);
    switch (model.circumstances.neighbour) {
        case Neighbour::none: return;
        case Neighbour::other_formats:
            image.add("optimizer.pt", pickle_of(2 * bytes));
            return add_larger_pickles(image);
        case Neighbour::pickle_copy: return image.add("pytorch_model.bin", pickle_of(bytes));
        case Neighbour::optimizer:
            image.add("optimizer.pt", pickle_of(2 * bytes));
            image.add("optimizer.bin", pickle_of(2 * bytes));
            for (const char* name : {"scheduler.pt", "rng_state.pth", "training_args.bin"})
                image.add(name, pickle_of(16));
            return;
        case Neighbour::download:
            image.add(".cache/huggingface/download/" + incomplete_name(), pickle_of(100));
            return image.add("model.safetensors.part", pickle_of(bytes));
        case Neighbour::copy: return add_copy_of_first_shard(image, model);
        case Neighbour::consolidated: return add_small_file(image, "consolidated.safetensors", bytes, false);
        case Neighbour::preferred_file: return add_small_file(image, "model.safetensors", 2 * bytes, false);
    }
}

void rename_index(Image& image, const std::string& name) {
    image.add(name, std::move(image.nodes.extract(std::string(index_name)).mapped()));
}

constexpr std::string_view configured_index = "weights.safetensors.index.json";

void add_signpost(Image& image, Signpost signpost) {
    switch (signpost) {
        case Signpost::none: return;
        case Signpost::transformers_weights:
            rename_index(image, std::string(configured_index));
            return add_small_file(image, "model.safetensors", 29, false);
        case Signpost::component_index:
            rename_index(image, "diffusion_pytorch_model.safetensors.index.json");
            return add_small_file(image, "diffusion_pytorch_model.fp16.safetensors", 31, false);
        case Signpost::modules:
            image.add("modules.json",
                      Node::with_text(R"([{"path": "", "type": "sentence_transformers.models.Transformer"},
 {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
 {"path": "2_Dense", "type": "sentence_transformers.models.Dense"},
 {"path": "3_Normalize", "type": "sentence_transformers.models.Normalize"}])"));
            image.add("1_Pooling/config.json", Node::with_text("{}"));
            add_small_file(image, "2_Dense/model.safetensors", 37, true);
            return add_small_file(image, "2_Dense_1024/model.safetensors", 41, false);
    }
}

std::vector<std::string> config_fields(const Circumstances& circumstances) {
    std::vector<std::string> fields;
    if (const auto& stack = circumstances.stack) {
        const std::string_view key = stack->names == LayerNames::gpt2 ? "n_layer" : "num_hidden_layers";
        const std::string layers = fmt::format(R"("{}": {})", key, stack->layers);
        fields.push_back(stack->has_tower ? fmt::format(R"("text_config": {{{}}}, "vision_config": {{}})", layers)
                                          : layers);
    }
    if (circumstances.loading == Loading::dequantised)
        fields.emplace_back(R"("quantization_config": {"quant_method": "fp8", "dequantize": true})");
    if (circumstances.signpost == Signpost::transformers_weights)
        fields.push_back(fmt::format(R"("transformers_weights": "{}")", configured_index));
    return fields;
}

}  // namespace

SafetensorsModel with_tensors_of_its_circumstances(SafetensorsModel model) {
    if (const auto& stack = model.circumstances.stack) {
        std::size_t dealt = 0;
        for (std::string& name : tensor_names_of(*stack))
            model.shards[dealt++ % model.shards.size()].tensors.push_back({.name = std::move(name), .shape = {2}});
    }
    if (model.circumstances.loading != Loading::adapter) return model;
    for (Shard& shard : model.shards) {
        for (Tensor& tensor : shard.tensors)
            tensor.name = fmt::format("base_model.model.{}.lora_A.weight", tensor.name);
    }
    return model;
}

void add_circumstances(Image& image, const SafetensorsModel& model) {
    add_neighbour(image, model);
    add_signpost(image, model.circumstances.signpost);
    if (model.circumstances.loading == Loading::adapter)
        image.add("adapter_config.json", Node::with_text(R"({"base_model_name_or_path": "owner/base"})"));
    if (const auto fields = config_fields(model.circumstances); !fields.empty())
        image.add("config.json", Node::with_text(fmt::format("{{{}}}", separated(fields, ", "))));
}

void add_damage_beside(Image& image, const SafetensorsModel& model, DamageKind damage) {
    using enum DamageKind;
    if (damage == larger_pickles) add_larger_pickles(image);
    if (damage == second_copy) add_copy_of_first_shard(image, model);
    if (damage == browser_downloading) image.add("model.safetensors.crdownload", pickle_of(100));
    if (damage == local_folder_downloading)
        image.add(".cache/huggingface/download/" + incomplete_name(), pickle_of(100));
    if (damage == hub_cache_downloading) image.add("blobs/" + incomplete_name(), pickle_of(100));
}

}  // namespace loadproof::cases
