#include <algorithm>

#include "case/model_facts.hpp"
#include "generate/generators.hpp"
#include "oracle/true_cache.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

std::string draw_architecture(Draw& draw, const Recipe& recipe, bool needs_config) {
    if (!recipe.architecture.empty()) return recipe.architecture;
    if (recipe.cache == Recipe::Cache::any && draw.wants(unproven_architecture, 16)) return "t5";
    if (!needs_config) return std::string(draw.one_of(draw.one_of(all_families()))->name);
    std::vector<std::string_view> names;
    for (const Family& family : all_families()) {
        for (const Outline* outline : family) {
            if (!outline->model_type.empty()) names.push_back(outline->name);
        }
    }
    return std::string(draw.one_of(names));
}

// Mostly one that a quantised cache's blocks divide.
std::uint64_t draw_head_length(Draw& draw, bool is_small) {
    if (draw.one_in(6)) return draw.one_of<std::uint64_t>({48, 80, 18});
    return 32 * draw.up_to(is_small ? 2 : 8);
}

void draw_heads(Draw& draw, Decoder& decoder, const Outline& outline, const DecoderWish& wish) {
    const bool is_small = wish.is_small;
    decoder.heads =
        is_small ? draw.one_of<std::uint64_t>({1, 2, 3, 4, 6}) : draw.one_of<std::uint64_t>({1, 4, 12, 32, 64});
    decoder.head_size = draw_head_length(draw, is_small);
    if (wish.heads) decoder.heads = *wish.heads;
    if (wish.heads) decoder.head_size = wish.head_size;
    if (outline.has(any_head_length) && draw.wants(stated_head_length, 2)) {
        decoder.key_length = decoder.value_length = draw_head_length(draw, is_small);
        if (outline.has(unlike_values) && draw.one_in(2)) decoder.value_length = draw_head_length(draw, is_small);
    }
    if (outline.has(shares_tail)) decoder.sliding_length = draw_head_length(draw, is_small);
    if (!outline.has(low_rank)) return;
    decoder.mla = outline.has(may_compress) && (decoder.architecture != "deepseek2" || !draw.one_in(3));
    decoder.value_length = decoder.mla ? draw_head_length(draw, is_small) : decoder.head_size;
    decoder.key_length = *decoder.value_length + 32;
}

std::uint64_t draw_divisor(Draw& draw, std::uint64_t number) {
    std::uint64_t divisor = draw.up_to(number);
    while (number % divisor != 0) --divisor;
    return divisor;
}

void draw_blocks(Draw& draw, Decoder& decoder, const Outline& outline, const DecoderWish& wish) {
    std::uint64_t count = draw.up_to(wish.is_small || !draw.one_in(4) ? 9 : 48);
    if (outline.has(shares_past_20)) count += 19;
    if (outline.has(slides_at_64_layers) && draw.one_in(2)) count = 64;
    count = wish.blocks.value_or(count);
    const auto draw_kv_heads = [&] {
        if (decoder.mla) return std::uint64_t{1};
        return outline.has(groups_heads) && draw.allows(grouped_heads) ? draw_divisor(draw, decoder.heads)
                                                                       : decoder.heads;
    };
    decoder.blocks.assign(count, {.kv_heads = draw_kv_heads()});
    const bool varies = outline.has(heads_by_layer) && draw.wants(per_layer_heads, 2);
    for (Block& block : decoder.blocks) {
        if (varies) block.kv_heads = draw_kv_heads();
        if (outline.has(lists_sliding) && draw.one_in(2)) block.mixer = Mixer::sliding;
        if (outline.has(lists_recurrent) && draw.one_in(2)) block.mixer = Mixer::recurrent;
        if (outline.has(lists_feed_forward) && draw.one_in(3)) block.mixer = Mixer::feed_forward;
    }
    if (draw.wants(uncached_tail, outline.has_any(skips_mtp | mtp_blocks | shares_tail) ? 2 : 12))
        decoder.tail = draw.below(std::min<std::uint64_t>(count, 4));
}

void draw_sliding(Draw& draw, Decoder& decoder, const Outline& outline) {
    const bool can_slide = outline.sliding_period > 0 || outline.has_any(lists_sliding | all_slide);
    if (outline.has(needs_window) || draw.one_in(can_slide ? 4 : 3) != can_slide) decoder.window = draw.up_to(8192);
    if (!outline.has(needs_window) && draw.one_in(12)) decoder.window = 0;
    if (outline.sliding_period > 0 && draw.one_in(3)) decoder.period = draw.one_of<std::uint64_t>({2, 3, 0, 5});
    if (outline.has(attends_by_period) && draw.one_in(2)) decoder.period = draw.between(2, 5);
}

void draw_lists(Draw& draw, Decoder& decoder, const Outline& outline) {
    if (decoder.architecture == "glm-dsa" && draw.wants(indexer, 1)) decoder.indexer_length = 64 * draw.up_to(4);
    const bool may_list =
        outline.has(attends_by_period) || decoder.indexer_length || (outline.sliding_period > 0 && !decoder.period);
    decoder.lists_pattern = may_list && draw.wants(listed_layers, 3);
    if (decoder.lists_pattern) decoder.listed_layers = draw.below(std::uint64_t{1} << 32U);
}

Wording draw_wording(Draw& draw, std::string_view architecture, bool has_a_config) {
    if (!has_a_config && has_no_attention(architecture))
        return draw.allows(no_heads) && !draw.one_in(4) ? Wording::no_heads : Wording::usual;
    if (!has_a_config)
        return architecture == "gpt-oss" && draw.wants(ollama_name, 2) ? Wording::ollama : Wording::usual;
    if (architecture == "llama" && draw.wants(params_json, 2)) return Wording::params;
    if (architecture == "gemma4" && draw.wants(per_layer_config, 1))
        return draw.one_of({Wording::per_layer, Wording::unified, Wording::usual});
    return Wording::usual;
}

// What a config.json has no words for.
void keep_to_a_config(Decoder& decoder, const Outline& outline) {
    if (!outline.has(attends_by_period)) decoder.period.reset();
    if (!outline.has(shares_tail)) decoder.tail = 0;
    if (outline.has(all_slide) || decoder.window == 0U) decoder.window.reset();
    if (decoder.architecture == "gemma2") decoder.window = decoder.window.value_or(4096);
    if (outline.has(never_attends)) decoder.head_size = 32;
    if (outline.has(lists_recurrent) && outline.recurrence == Recurrence::mamba2) decoder.trained_context = 1U << 20U;
    if (!outline.has(attends_by_period)) {
        decoder.lists_pattern = false;
        decoder.listed_layers = 0;
    }
    for (Block& block : decoder.blocks) block.kv_heads = decoder.blocks.front().kv_heads;
}

std::string draw_cache_type(Draw& draw) {
    if (draw.wants(quantised_cache, 2))
        return std::string(draw.one_of<std::string_view>({"Q8_0", "Q4_0", "Q4_1", "IQ4_NL", "Q5_0", "Q5_1"}));
    return std::string(draw.one_of<std::string_view>({"F16", "F16", "F32", "BF16"}));
}

// The experts stay, in the first of the decoder's blocks.
void fit_experts_to(GgufModel& model, const Decoder& decoder) {
    std::vector<Layer>& layers = model.geometry.layers;
    layers.resize(layers.size() - std::exchange(model.mtp_layers, 0));

    if (has_experts(model.geometry)) std::erase(layers, Layer{});
    layers.resize(std::min<std::size_t>(layers.size(), decoder.blocks.size() - decoder.tail));
    for (Layer& layer : layers) layer.gate = layer.gate.empty() ? layer.up : layer.gate;
    model.legacy_experts = model.legacy_experts && has_experts(model.geometry);
    model.architecture = Architecture::known;
    model.latent = model.no_tensors = false;
}

}  // namespace

CacheRequest draw_cache_request(Draw& draw, const Recipe& recipe, bool is_small) {
    CacheRequest asked;
    asked.context = draw.one_in(2) ? 256 * draw.up_to(is_small ? 8 : 512) : draw.up_to(is_small ? 2000 : 20'000);
    if (draw.wants(several_sequences, 2)) asked.parallel = 1 + draw.up_to(is_small || !draw.one_in(8) ? 7 : 255);
    asked.type_k = draw_cache_type(draw);
    asked.type_v = draw.one_in(2) ? draw_cache_type(draw) : asked.type_k;
    if (draw.one_in(2)) asked.ubatch = draw.up_to(4096);
    asked.kv_unified = draw.wants(kv_unified, 3);
    asked.swa_full = draw.wants(swa_full, 5);
    asked.with_draft = draw.wants(draft_model, 8);
    if (draw.wants(trained_context, 16)) asked.context = 0;
    if (draw.wants(stated_cache, 16)) asked.stated_bytes = draw.up_to(std::uint64_t{1} << (is_small ? 24U : 36U));
    if (recipe.cache != Recipe::Cache::any) return asked;
    if (draw.wants(rejected_cache, 40)) asked.parallel = 257;
    if (draw.wants(odd_cache_type, 40)) (draw.one_in(2) ? asked.type_k : asked.type_v) = "Q4_K";
    return asked;
}

Decoder draw_decoder(Draw& draw, const DecoderWish& wish) {
    Decoder decoder{.architecture = wish.architecture};
    const Outline* known = outline_of(decoder.architecture);
    const Outline unproven;
    const Outline& outline = known == nullptr ? unproven : *known;
    draw_heads(draw, decoder, outline, wish);
    draw_blocks(draw, decoder, outline, wish);
    draw_sliding(draw, decoder, outline);
    draw_lists(draw, decoder, outline);
    decoder.wording = draw_wording(draw, decoder.architecture, wish.is_for_a_config);
    if (outline.recurrence != Recurrence::none) {
        decoder.conv_kernel = draw.between(2, 5);
        decoder.state_size = draw.one_of<std::uint64_t>({32, 16, 64, 6});
        decoder.groups = draw_divisor(draw, decoder.heads);
    }
    decoder.trained_context = draw.one_in(4) ? draw.up_to(20'000) : 1024 * draw.up_to(wish.is_small ? 16 : 128);
    if (wish.is_for_a_config) keep_to_a_config(decoder, outline);
    return decoder;
}

bool is_recurrent(std::string_view architecture) {
    return outline_of(architecture) != nullptr && outline_of(architecture)->recurrence != Recurrence::none;
}

void add_decoder(Draw& draw, const Recipe& recipe, Case& example) {
    auto* safetensors = std::get_if<SafetensorsModel>(&example.model);
    DecoderWish wish{.architecture = draw_architecture(draw, recipe, safetensors != nullptr),
                     .is_for_a_config = safetensors != nullptr};
    wish.is_small = recipe.size == Recipe::Size::loadable || is_recurrent(wish.architecture);
    Decoder decoder = draw_decoder(draw, wish);
    decoder.lacks_a_key = recipe.cache == Recipe::Cache::any && draw.wants(missing_cache_key, 24);
    if (safetensors != nullptr) {
        *safetensors = {.shards = safetensors->shards, .index = safetensors->index};
        example.request = {.sizes_only = example.request.sizes_only};
    } else {
        fit_experts_to(std::get<GgufModel>(example.model), decoder);
    }
    example.request.cache = draw_cache_request(draw, recipe, recipe.size == Recipe::Size::loadable);
    example.decoder = std::move(decoder);
}

}  // namespace loadproof::cases
