#include <algorithm>

#include "case/outline.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

std::string draw_served_type(Draw& draw, const Recipe& recipe) {
    const bool may_vary =
        !recipe.cache_types.empty() && (draw.allows(stated_key_type) || draw.allows(stated_value_type));
    if (!may_vary) return "F16";
    if (draw.wants(f32_or_bf16_cache, 8)) return draw.one_in(2) ? "BF16" : "F32";
    return draw.wants(quantised_cache, 2) ? draw.one_of(recipe.cache_types) : "F16";
}

CacheRequest draw_settings(Draw& draw, const Recipe& recipe) {
    CacheRequest asked;
    if (draw.wants(several_sequences, 2)) asked.parallel = 1 + draw.up_to(draw.one_in(8) ? 63 : 7);
    std::uint64_t steps = draw.up_to(32);
    if (draw.allows(long_context) && draw.one_in(2)) steps = 32 * draw.up_to(recipe.is_rehearsed ? 4 : 32);
    asked.context = 256 * asked.parallel * ((steps + asked.parallel - 1) / asked.parallel);
    if (draw.wants(padded_context, 4)) asked.context += draw.up_to(255);
    if (draw.wants(other_ubatch, 3)) asked.ubatch = draw.one_of<std::uint64_t>({1024, 2048, 256, 128});

    const std::string type = draw_served_type(draw, recipe);
    if (draw.allows(stated_key_type)) asked.type_k = type;
    if (draw.allows(stated_value_type))
        asked.type_v = draw.wants(unlike_cache_types, 4) ? draw_served_type(draw, recipe) : type;
    return asked;
}

Shortage draw_shortage(Draw& draw, std::uint64_t gpus) {
    if (gpus > 1 && draw.wants(stranded_memory, 3)) return Shortage::stranded_memory;
    if (gpus > 1 && draw.wants(small_card, 2))
        return draw.one_of({Shortage::small_card_first, Shortage::small_card_last});
    if (draw.wants(no_memory, 8)) return Shortage::no_memory;
    if (draw.wants(under_a_reserve, 7)) return Shortage::under_a_reserve;
    if (draw.wants(half_the_need, 8)) return Shortage::half_the_need;
    return draw.wants(half_the_cache, 6) ? Shortage::half_the_cache : Shortage::one_byte;
}

}  // namespace

void add_serving(Draw& draw, const Recipe& recipe, Case& example) {
    const CacheRequest& asked = example.request.cache.emplace(draw_settings(draw, recipe));
    Serving& serving = example.serving.emplace(recipe.serving.value());
    serving.shortage = draw_shortage(draw, serving.gpus);
    if (!example.decoder) return;

    Decoder& decoder = *example.decoder;
    const bool has_mtp_blocks = decoder.tail > 0 && outline_of(decoder.architecture)->has(skips_mtp);
    serving.drafts_with_mtp = has_mtp_blocks && draw.allows(mtp_drafts) && !draw.one_in(4);
    if (decoder.trained_context == 1U << 20U) return;  // The converter gives some models just that.
    decoder.trained_context = std::max(Decoder().trained_context, asked.context);
    if (draw.wants(short_of_trained, 2)) decoder.trained_context = std::max<std::uint64_t>(asked.context, 262'144);
}

}  // namespace loadproof::cases
