#include <algorithm>
#include <bit>

#include "case/model_facts.hpp"
#include "case/outline.hpp"
#include "generate/generators.hpp"
#include "oracle/reading.hpp"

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

    asked.kv_unified = draw.wants(kv_unified, 3);
    asked.swa_full = draw.wants(swa_full, 4);

    const std::string type = draw_served_type(draw, recipe);
    if (draw.allows(stated_key_type)) asked.type_k = type;
    if (draw.allows(stated_value_type))
        asked.type_v = draw.wants(unlike_cache_types, 4) ? draw_served_type(draw, recipe) : type;
    return asked;
}

Shortage draw_shortage(Draw& draw, std::uint64_t gpus) {
    if (gpus > 1 && draw.wants(uneven_cards, 3)) return Shortage::uneven_cards;
    if (gpus > 1 && draw.wants(stranded_memory, 3)) return Shortage::stranded_memory;
    if (gpus > 1 && draw.wants(small_card, 2))
        return draw.one_of({Shortage::small_card_first, Shortage::small_card_last});
    if (draw.wants(no_memory, 8)) return Shortage::no_memory;
    if (draw.wants(under_a_reserve, 7)) return Shortage::under_a_reserve;
    if (draw.wants(half_the_need, 8)) return Shortage::half_the_need;
    return draw.wants(half_the_cache, 6) ? Shortage::half_the_cache : Shortage::one_byte;
}

void draw_placement(Draw& draw, Case& example) {
    Serving& serving = *example.serving;
    const std::uint64_t layers =
        example.decoder ? example.decoder->blocks.size() : reading_of(*example.manifest())->layers;
    // Just short of all is where the count of layers is misread.
    if (layers > 0 && draw.wants(host_layers, 3))
        serving.gpu_layers = draw.one_in(4) ? layers : draw.between(1, layers);
    const bool may_have_experts = example.geometry() == nullptr || has_experts(*example.geometry());
    if (layers > 0 && may_have_experts && draw.wants(host_experts, 2))
        serving.cpu_expert_layers = draw.one_in(2) ? layers : draw.between(1, layers);
    if (auto* gguf = std::get_if<GgufModel>(&example.model); gguf != nullptr && draw.wants(with_projector, 4))
        gguf->projector_beside = example.request.with_companion = true;
}

// A published model is asked for no more than it was trained for, and often for just that.
void keep_within(Draw& draw, std::uint64_t trained, CacheRequest& asked) {
    const std::uint64_t most = std::min<std::uint64_t>(trained, 1U << 20U) / 256 * 256 * asked.parallel;
    if (asked.context > most || (most <= 1U << 20U && draw.wants(long_context, 4))) asked.context = most;
}

}  // namespace

void add_serving(Draw& draw, const Recipe& recipe, Case& example) {
    CacheRequest& asked = example.request.cache.emplace(draw_settings(draw, recipe));
    Serving& serving = example.serving.emplace(recipe.serving.value());
    serving.shortage = draw_shortage(draw, serving.gpus);
    if (serving.shortage >= Shortage::small_card_first) serving.first_gpu = draw.below(serving.gpus);
    serving.flash_attention = asked.type_v.contains('Q') || !draw.wants(flash_attention_off, 3);
    draw_placement(draw, example);
    if (!example.decoder) return;

    Decoder& decoder = *example.decoder;
    const bool has_mtp_blocks = decoder.tail > 0 && outline_of(decoder.architecture)->has(skips_mtp);
    serving.drafts_with_mtp = has_mtp_blocks && draw.allows(mtp_drafts) && !draw.one_in(4);
    if (!decoder.body->published_as.empty()) return keep_within(draw, decoder.trained_context, asked);
    if (decoder.trained_context == 1U << 20U) return;  // The converter gives some models just that.
    decoder.trained_context = std::max(Decoder().trained_context, asked.context);
    const std::uint64_t quarter = asked.context / asked.parallel / 4;
    if (quarter >= Decoder().trained_context && !recipe.is_rehearsed && draw.wants(past_trained, 4)) {
        decoder.trained_context = std::bit_floor(quarter);
        return;
    }
    if (draw.wants(short_of_trained, 2)) decoder.trained_context = std::max<std::uint64_t>(asked.context, 262'144);
}

}  // namespace loadproof::cases
