#include <algorithm>

#include "case/model_facts.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

void draw_dimensions(Draw& draw, Geometry& geometry, bool is_small) {
    const auto block = [&draw] { return draw.one_of<std::uint64_t>({1, 32, 64, 128, 256, 256}); };
    if (is_small) {  // One dimension has room for any block, and the other stays short.
        geometry.hidden = block();
        geometry.hidden *= draw.up_to(geometry.hidden == 1 ? 100 : 2);
        geometry.intermediate = draw.one_in(4) ? draw.one_of<std::uint64_t>({32, 32, 64, 256}) : draw.up_to(12);
        if (draw.one_in(2)) std::swap(geometry.hidden, geometry.intermediate);
        geometry.experts = draw.up_to(geometry.hidden * geometry.intermediate > 8192 ? 2 : 9);
    } else {
        for (std::uint64_t* dimension : {&geometry.hidden, &geometry.intermediate}) {
            *dimension = block();
            *dimension *= draw.up_to(*dimension == 1 ? 3000 : 32);
        }
        geometry.experts = draw.up_to(512);
    }
    if (!draw.allows(several_experts)) geometry.experts = 1;
}

Geometry draw_geometry(Draw& draw, const Recipe& recipe, Needs needs) {
    const bool is_small = recipe.size == Recipe::Size::loadable;
    Geometry geometry;
    draw_dimensions(draw, geometry, is_small);

    const bool needs_gates = needs == Needs::known_gates || needs == Needs::two_gated_layers;
    const bool has_gates = needs_gates || !draw.wants(ungated, 4);
    const bool is_mixed = draw.allows(mixed_layers) && !draw.one_in(4);
    std::uint64_t count = draw.allows(several_layers) ? draw.up_to(!is_small && draw.one_in(6) ? 96 : 8) : 1;
    if (needs == Needs::two_gated_layers) ++count;

    Layer layer;
    for (std::uint64_t i = 0; i < count; ++i) {
        if (i == 0 || (is_mixed && draw.one_in(3))) {
            layer.up = draw_type(draw, geometry.hidden);
            if (has_gates) layer.gate = draw.wants(gate_unlike_up, 2) ? draw_type(draw, geometry.hidden) : layer.up;
        }
        if (i == 0 || (is_mixed && draw.one_in(2))) layer.down = draw_type(draw, geometry.intermediate);
        geometry.layers.push_back(layer);
    }
    return geometry;
}

// The blocks that only a file has.
void add_other_blocks(Draw& draw, GgufModel& model, Needs needs) {
    std::vector<Layer>& layers = model.geometry.layers;
    for (Layer& layer : layers) {
        layer.fused = needs != Needs::known_gates && layer.gate == layer.up && draw.wants(fused, 3);
    }
    if (draw.wants(mtp, 3)) {
        Layer extra = layers.back();
        extra.down = draw_type(draw, model.geometry.intermediate);
        model.mtp_layers = draw.between(1, 2);
        layers.insert(layers.end(), model.mtp_layers, extra);
    }
    if (draw.wants(interleaved_dense, 4)) layers.insert(layers.begin() + 1, Layer{});
    if (draw.wants(leading_dense, 3)) layers.insert(layers.begin(), draw.between(1, 3), Layer{});
}

void leave_without_banks(Draw& draw, GgufModel& model) {
    if (draw.wants(dense_model, 10)) {
        std::ranges::fill(model.geometry.layers, Layer{});
        model.no_tensors = draw.wants(no_tensors, 3);
    } else if (draw.wants(legacy_experts, 12)) {
        model.legacy_experts = true;
        model.geometry.experts = std::min<std::uint64_t>(model.geometry.experts, 4);
    }
    if (draw.wants(no_architecture, 16)) model.architecture = Architecture::absent;
}

void vary_container(Draw& draw, GgufModel& model, Needs needs) {
    if (needs == Needs::split || draw.wants(split, 2)) model.parts = 1 + draw.up_to(draw.one_in(10) ? 40 : 4);
    if (model.parts > 1 && draw.wants(odd_part_names, 5))
        model.part_names = draw.one_of({PartNames::three_digits, PartNames::unpadded, PartNames::upper_case});
    model.empty_first_part = model.parts > 1 && draw.wants(empty_first_part, 3);
    if (draw.wants(other_alignment, 3)) model.alignment = draw.one_of<std::uint64_t>({64, 1, 8, 4096});
    if (draw.wants(version_2, 6)) model.version = 2;
    model.big_endian = draw.wants(big_endian, 8);
    model.last_padding = !draw.wants(no_last_padding, 4);
    if (draw.wants(reordered, 3)) model.order = draw.one_of({Order::reversed, Order::interleaved});
    if (draw.wants(vocabulary, 4)) model.vocabulary = draw.up_to(draw.one_in(16) ? 30'000 : 600);
    model.odd_keys = draw.wants(odd_keys, 4);
    model.repeated_key = draw.wants(repeated_key, 10);
    model.projector_beside = draw.wants(projector_beside, 5);
    model.helpers_beside = draw.wants(helpers_beside, 5);
}

}  // namespace

// Mostly one of the widest blocks that divide the row, or the plain types would crowd out the quantised ones.
std::string draw_type(Draw& draw, std::uint64_t row) {
    const std::uint64_t smallest_block = row % 32 == 0 && !draw.one_in(6) ? 32 : 1;
    std::vector<std::string_view> names;
    for (const GgmlType& type : ggml_types) {
        const bool suits = row % type.block_elements == 0 && type.block_elements >= smallest_block;
        if (suits && draw.allows(trait_of_ggml_type(type.name))) names.push_back(type.name);
    }
    return std::string(names.empty() ? "F32" : draw.one_of(names));
}

GgufModel draw_gguf(Draw& draw, const Recipe& recipe, Needs needs) {
    GgufModel model{.geometry = draw_geometry(draw, recipe, needs)};
    add_other_blocks(draw, model, needs);
    if (needs != Needs::known_gates && draw.wants(novel_architecture, 5)) model.architecture = Architecture::novel;
    if (draw.wants(dense_weights, 2))
        model.dense_bytes = draw.up_to(draw.allows(large_file) ? std::uint64_t{1} << 35U : 1U << 30U);
    model.latent = draw.wants(latent, 5);
    model.expert_biases = draw.wants(expert_biases, 3);
    model.shared_experts = draw.wants(shared_experts, 3);

    const bool needs_banks = recipe.has_banks || needs == Needs::experts || needs == Needs::known_gates;
    if (!needs_banks && recipe.size != Recipe::Size::near_limit) leave_without_banks(draw, model);
    vary_container(draw, model, needs);
    return model;
}

TableModel draw_table(Draw& draw, const Recipe& recipe, Needs needs) {
    TableModel model{.geometry = draw_geometry(draw, recipe, needs)};
    if (draw.wants(lower_case_types, 3)) model.spelling = TypeSpelling::lower_case;
    if (draw.wants(type_ids, 2)) {
        model.spelling = model.spelling == TypeSpelling::lower_case ? TypeSpelling::mixed : TypeSpelling::ids;
    }
    model.byte_order_mark = draw.wants(byte_order_mark, 8);
    return model;
}

}  // namespace loadproof::cases
