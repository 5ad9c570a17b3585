#include "case/model_facts.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

Neighbour draw_neighbour(Draw& draw, const SafetensorsModel& model, bool reads_headers) {
    const bool is_indexed = model.index == Index::weight_map;
    if (!is_indexed && !numbering_of(model.shards)) return Neighbour::none;
    if (draw.wants(other_formats_beside, 6)) return Neighbour::other_formats;
    if (draw.wants(pickle_copy_beside, 4)) return Neighbour::pickle_copy;
    if (draw.wants(optimizer_beside, 6)) return Neighbour::optimizer;
    if (is_indexed) {
        if (draw.wants(download_beside, 6)) return Neighbour::download;
        return draw.wants(preferred_file_beside, 6) ? Neighbour::preferred_file : Neighbour::none;
    }
    if (reads_headers && draw.wants(copy_beside, 2)) return Neighbour::copy;
    return draw.wants(consolidated_beside, 2) ? Neighbour::consolidated : Neighbour::none;
}

Signpost draw_signpost(Draw& draw, const SafetensorsModel& model) {
    if (draw.wants(modules, 8)) return Signpost::modules;
    if (model.index != Index::weight_map) return Signpost::none;
    if (draw.wants(transformers_weights, 8)) return Signpost::transformers_weights;
    return draw.wants(component_index, 8) ? Signpost::component_index : Signpost::none;
}

LayerStack draw_stack(Draw& draw) {
    LayerStack stack{.layers = 1 + draw.up_to(120)};
    if (draw.wants(other_layer_names, 2))
        stack.names = draw.one_of({LayerNames::gpt2, LayerNames::bert, LayerNames::from_one});
    if (draw.wants(shared_layers, 6)) stack.names = LayerNames::albert;
    stack.has_tower = draw.wants(vision_tower, 3);
    if (stack.names != LayerNames::albert && draw.wants(layer_missing, 2))
        stack.missing = draw.one_of({std::uint64_t{0}, stack.layers - 1, draw.below(stack.layers)});
    return stack;
}

// The tensors that were drawn so far must not look like layers of the stack.
void take_numbers_off(SafetensorsModel& model) {
    for (Shard& shard : model.shards) {
        for (Tensor& tensor : shard.tensors) {
            if (tensor.name.starts_with("layers.")) tensor.name.replace(0, tensor.name.find('.') + 1, "extra_");
        }
    }
}

}  // namespace

void add_circumstances(Draw& draw, Case& example) {
    auto& model = std::get<SafetensorsModel>(example.model);
    Circumstances& drawn = model.circumstances;
    if (example.decoder) {
        if (example.decoder->wording != Wording::params && draw.wants(other_engine, 6))
            drawn.loading = Loading::other_engine;
        return;
    }
    const bool is_plain = !model.experts && model.variant == Variant::none && model.packaging != Packaging::pipeline;
    if (!is_plain || !model.strays.empty() || example.request.named != Named::usual) return;

    const bool reads_headers = !example.request.sizes_only;
    drawn.neighbour = draw_neighbour(draw, model, reads_headers);
    if (drawn.neighbour == Neighbour::none) drawn.signpost = draw_signpost(draw, model);
    if (draw.wants(dequantised, 10)) drawn.loading = Loading::dequantised;
    if (reads_headers && drawn.signpost == Signpost::none && draw.wants(adapter, 10)) drawn.loading = Loading::adapter;
    if ((reads_headers || model.index == Index::weight_map) && draw.wants(layer_stack, 2)) {
        drawn.stack = draw_stack(draw);
        take_numbers_off(model);
    }
}

}  // namespace loadproof::cases
