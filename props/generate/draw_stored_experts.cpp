#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

StoredFormat draw_format(Draw& draw, bool must_be_known) {
    if (!must_be_known && draw.wants(experts_awq, 8)) return StoredFormat::awq;
    const auto [format, feature] =
        draw.one_of<std::pair<StoredFormat, Feature>>({{StoredFormat::bf16, stored_experts},
                                                       {StoredFormat::fp8_block, experts_fp8_block},
                                                       {StoredFormat::q4_0, experts_q4_0},
                                                       {StoredFormat::nvfp4, experts_nvfp4},
                                                       {StoredFormat::mxfp4, experts_mxfp4},
                                                       {StoredFormat::ds_fp4, experts_ds_fp4}});
    return draw.allows(feature) ? format : StoredFormat::bf16;
}

void vary_config(Draw& draw, StoredExperts& experts, bool sizes_only) {
    experts.latent = draw.wants(latent, 4);
    experts.nested_config = draw.wants(nested_config, 3);
    experts.quant_file = experts.format == StoredFormat::nvfp4 && draw.wants(quant_file, 2);
    experts.mixed_precision =
        experts.format == StoredFormat::nvfp4 && !experts.quant_file && draw.wants(mixed_precision, 2);
    experts.odd_numbers = draw.wants(config_infinity, 4);
    experts.misleading_dtype = !sizes_only && draw.wants(misleading_dtype, 5);
    experts.large_config = draw.wants(large_config, 200);
}

}  // namespace

StoredExperts draw_stored_experts(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only) {
    const bool must_be_sized = recipe.has_banks || needs != Needs::nothing;
    const bool is_small = recipe.size == Recipe::Size::loadable;
    StoredExperts experts{.format = draw_format(draw, must_be_sized)};
    for (std::uint64_t* dimension : {&experts.hidden, &experts.intermediate}) {
        *dimension =
            draw.wants(partial_blocks, 3) ? draw.up_to(is_small ? 150 : 3000) : 128 * draw.up_to(is_small ? 1 : 56);
    }
    experts.stacked = needs != Needs::separate_gates && draw.wants(fused, 3);
    if (draw.allows(several_experts)) experts.experts = draw.up_to(experts.stacked && !is_small ? 512 : 4);
    if (draw.allows(several_layers)) experts.layers = draw.up_to(experts.stacked && !is_small ? 12 : 3);
    experts.ungated = needs != Needs::separate_gates && draw.wants(ungated, 4);
    experts.transposed = experts.stacked && experts.format == StoredFormat::bf16 && draw.wants(transposed, 2);
    experts.short_names = draw.wants(short_expert_names, 3);
    if (draw.wants(leading_dense, 3)) experts.leading_dense = draw.up_to(11);
    if (draw.wants(mtp, 3)) experts.mtp = draw.one_of({Mtp::named, Mtp::past_the_end});
    vary_config(draw, experts, sizes_only);
    if (must_be_sized) return experts;

    experts.no_config = draw.wants(no_config, 10);
    const bool can_mix =
        experts.layers > 1 && experts.format != StoredFormat::bf16 && experts.format != StoredFormat::q4_0;
    experts.first_layer_plain = can_mix && draw.wants(mixed_layers, 3);
    return experts;
}

}  // namespace loadproof::cases
