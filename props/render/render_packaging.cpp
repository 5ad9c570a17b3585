// What surrounds a safetensors model: another variant, a Hub cache, a pipeline.

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

void add_variant(Image& image, const SafetensorsModel& model, const Request& request) {
    if (request.variant) {
        image.model_files.clear();
        image.tensor_bytes = image.tensor_count = 0;
    }
    if (model.variant == Variant::file) {
        const bool counts_unasked = model.index != Index::weight_map && !request.default_variant;
        return add_small_file(image, variant_file_name(model), 3, request.variant || counts_unasked);
    }
    const std::string first = "model.fp16-00001-of-00002.safetensors";
    const std::string second = "model.fp16-00002-of-00002.safetensors";
    add_small_file(image, first, 5, request.variant);
    add_small_file(image, second, 7, request.variant);
    image.add("model.safetensors.index.fp16.json",
              Node::with_text(fmt::format(R"({{"weight_map": {{"{0}": "{0}", "{1}": "{1}"}}}})", first, second)));
}

// Blobs stay where they are, so that links lead out of the folder as they do in a Hub cache.
void move_into(Image& image, const Case& example) {
    const auto moved = [&example](const std::string& path) {
        return path.starts_with("blobs") ? path : packaged_path(example, path);
    };
    for (auto& [path, node] : std::exchange(image.nodes, {})) {
        if (node.kind == Node::Kind::link) node.target = moved(node.target);
        image.add(moved(path), std::move(node));
    }
    image.add(packaged_path(example, "README.md"), Node::with_text("A model."));
}

void wrap_in_hub_cache(Image& image, const Case& example) {
    move_into(image, example);
    image.add("refs/main",
              Node::with_text(example.has(DamageKind::snapshot_missing) ? "9f9f" : std::string(snapshot_name)));
    add_small_file(image, "snapshots/0a0a/model.safetensors", 11, false);
}

void wrap_in_pipeline(Image& image, const Case& example) {
    move_into(image, example);
    for (Image::ModelFile& file : image.model_files) file.path = packaged_path(example, file.path);
    image.add("model_index.json",
              Node::with_text(R"({"_class_name": "Pipeline", "requires_checker": false, "checker": [null, null],
 "scheduler": ["diffusers", "DDIMScheduler"], "unet": ["diffusers", "UNet2DModel"], "vae": ["diffusers", "AutoencoderKL"]})"));
    image.add("scheduler/scheduler_config.json", Node::with_text("{}"));
    add_small_file(image, "all-in-one.safetensors", 17, false);
    if (example.has(DamageKind::component_only_pickle))
        return image.add("vae/diffusion_pytorch_model.bin", Node::with_text("PK"));
    if (!example.has(DamageKind::component_missing))
        add_small_file(image, "vae/diffusion_pytorch_model.safetensors", 13, true);
}

}  // namespace

void add_small_file(Image& image, const std::string& path, std::uint64_t bytes, bool counts) {
    Node file = render_shard({.tensors = {{.name = path, .shape = {bytes}}}}, {}, std::nullopt);
    if (counts) {
        image.model_files.push_back({path, file.size});
        image.tensor_bytes += bytes;
        ++image.tensor_count;
    }
    image.add(path, std::move(file));
}

void add_surroundings(Image& image, const Case& example) {
    const SafetensorsModel& model = *example.safetensors();
    if (example.has(DamageKind::only_pickle)) image.add("pytorch_model.bin", Node::with_text("PK"));
    if (example.has(DamageKind::index_of_another_upload))
        add_small_file(image, "other-00001-of-00001.safetensors", 19, false);
    if (model.variant != Variant::none) add_variant(image, model, example.request);
    if (example.request.with_companion) add_small_file(image, "extras/mtp.safetensors", 23, true);
    if (model.packaging == Packaging::hub_cache) wrap_in_hub_cache(image, example);
    if (model.packaging == Packaging::pipeline) wrap_in_pipeline(image, example);
}

}  // namespace loadproof::cases
