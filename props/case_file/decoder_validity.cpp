#include <algorithm>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "case_file/validity.hpp"
#include "oracle/true_cache.hpp"

namespace loadproof::cases {
namespace {

bool is_a_ggml_type(const std::string& name) { return find_type<ggml_types>(name) != nullptr; }

Validity check_sizes(const Decoder& it) {
    REQUIRE(!it.blocks.empty() && it.blocks.size() <= 512 && it.tail < it.blocks.size(),
            "a decoder has 1 to 512 blocks, not all of them its tail");
    for (const std::uint64_t size : {it.heads, it.head_size, it.key_length.value_or(1), it.value_length.value_or(1),
                                     it.sliding_length.value_or(1), it.conv_kernel, it.state_size, it.groups,
                                     it.rotated_length, it.value_head_size.value_or(1), it.recurrent_heads()}) {
        REQUIRE(size >= 1 && size <= 1024, "a decoder's sizes are 1 to 1,024");
    }
    for (const std::uint64_t length : {it.window.value_or(0), it.period.value_or(0), it.trained_context})
        REQUIRE(length <= 1U << 25U, "lengths are at most 2^25");
    for (const std::uint64_t width : {it.width.value_or(1), it.state_width.value_or(1)})
        REQUIRE(width >= 1 && width <= 1U << 20U, "a width is 1 to 2^20");
    REQUIRE(it.trained_context > 0, "the trained context is above zero");
    REQUIRE(std::ranges::all_of(it.weight_types, is_a_ggml_type), "weight types are upper-case ggml types");
    REQUIRE(it.recurrent_heads() % it.groups == 0 && it.conv_kernel > 1,
            "the groups divide the heads, and a convolution looks back");
    return {};
}

// Beyond having one right answer, a valid decoder is one that llama.cpp can build.
Validity check_behaviours(const Decoder& it, const Outline& outline) {
    for (const auto& [mixer, kv_heads] : it.blocks) {
        constexpr auto behaviour_for =
            std::to_array<std::uint32_t>({0, lists_sliding, lists_recurrent, lists_feed_forward});
        REQUIRE(mixer == Mixer::attention || outline.has_any(behaviour_for.at(std::to_underlying(mixer))),
                "the architecture has blocks of that kind");
        REQUIRE(kv_heads >= 1 && it.heads % kv_heads == 0, "the KV heads divide the heads");
        if (!outline.has(groups_heads)) REQUIRE(kv_heads == (it.mla ? 1 : it.heads), "each head has its own KV head");
        if (!outline.has(heads_by_layer))
            REQUIRE(kv_heads == it.blocks.front().kv_heads, "all blocks have the same KV heads");
    }
    if (outline.has(low_rank)) {
        REQUIRE(it.value_length && it.key_length == *it.value_length + it.rotated_length,
                "a low-rank key is longer than its value by its rotated length");
        REQUIRE(it.mla || it.value_length == it.head_size, "without MLA, a low-rank value is as long as a head");
    } else {
        REQUIRE(it.key_length == it.value_length || outline.has(unlike_values), "keys and values have one length");
        REQUIRE(!it.key_length || outline.has(any_head_length), "the heads' length follows from the embedding");
    }
    REQUIRE(!it.width || it.key_length, "a width of its own goes with a stated head length");
    REQUIRE(!it.value_head_size || it.mla, "only MLA expands its values");
    REQUIRE(!it.state_heads || outline.recurrence == Recurrence::delta_net || outline.has(lists_feed_forward),
            "only the delta nets and Nemotron-H count their recurrent heads apart");
    REQUIRE(!it.state_width || outline.has(lists_feed_forward), "only Nemotron-H states its recurrent width");
    REQUIRE(!outline.has(lists_feed_forward) || inner_size_of(it) % it.recurrent_heads() == 0,
            "Mamba-2's heads divide its inner size");
    REQUIRE(it.mla == outline.has(may_compress) || it.architecture == "deepseek2", "MLA goes with its architectures");
    REQUIRE(outline.recurrence != Recurrence::mamba2 || inner_size_of(it) % it.state_size == 0,
            "Mamba-2's state size divides its inner size");
    REQUIRE(it.sliding_length.has_value() == outline.has(shares_tail), "only gemma4 has a sliding length");
    // With a quantised cache, llama.cpp crashes on the first of these, and lets the second past its own check.
    REQUIRE(!it.sliding_length || (*it.sliding_length % 64 == 0) == (it.key_length.value_or(it.head_size) % 64 == 0),
            "64 divides both of gemma4's head lengths or neither");
    REQUIRE(!outline.has(no_flash_attention) || it.head_size % 32 == 0, "32 divides grok's head size");
    if (outline.has(needs_window)) REQUIRE(it.window, "an architecture that needs a window has one");
    if (outline.has_any(needs_window | slides_unasked) && !outline.has(fixed_window))
        REQUIRE(it.window != 0U, "a window that is always used is above zero");
    return {};
}

Validity check_pattern(const Decoder& it, const Outline& outline) {
    const bool may_slide_by_period = outline.sliding_period > 0;
    if (outline.has(attends_by_period)) REQUIRE(it.period != 0U, "a hybrid's period is above zero");
    if (it.period)
        REQUIRE(may_slide_by_period || outline.has(attends_by_period),
                "a period goes with an architecture that has one");
    if (it.period && may_slide_by_period)
        REQUIRE(!it.lists_pattern, "one key holds a period or a list of sliding layers");
    const bool has_a_list = may_slide_by_period || outline.has(attends_by_period) || it.indexer_length;
    REQUIRE(!it.lists_pattern || has_a_list, "a list of layers goes with a period or an indexer");
    REQUIRE(it.lists_pattern || it.listed_layers == 0, "listed layers are on a list");
    if (!it.indexer_length) return {};
    REQUIRE(it.architecture == "glm-dsa", "only glm-dsa has an indexer");
    REQUIRE(*it.indexer_length % 64 == 0 && *it.indexer_length - 1 < 1024,
            "an indexer's keys are a multiple of 64, up to 1,024");
    REQUIRE(it.lists_pattern || it.trained_context < 1U << 20U, "a model with GLM-5.2's context lists its indexers");
    return {};
}

Validity check_wording(const Decoder& it, Format format) {
    if (it.wording == Wording::usual) return {};
    REQUIRE((it.wording == Wording::ollama || it.wording == Wording::no_heads) == (format == Format::gguf),
            "ollama and no_heads are wordings of a GGUF, and the others are a config's");
    if (it.wording == Wording::no_heads) REQUIRE(has_no_attention(it.architecture), "a model that attends has heads");
    if (it.wording == Wording::ollama) REQUIRE(it.architecture == "gpt-oss", "Ollama has its own name for gpt-oss");
    if (it.wording == Wording::params) REQUIRE(it.architecture == "llama", "params.json describes a llama");
    if (it.wording == Wording::per_layer || it.wording == Wording::unified)
        REQUIRE(it.architecture == "gemma4", "per_layer_config describes a gemma4");
    return {};
}

Validity check_layers(const Decoder& it, const Outline& outline) {
    Decoder unlisted = it;  // A list may say anything.
    unlisted.lists_pattern = false;
    std::vector<Mixer> mixers(it.blocks.size());
    for (std::size_t layer = 0; layer < mixers.size(); ++layer) mixers[layer] = true_mixer(unlisted, layer);
    std::size_t cached = mixers.size();  // So many layers, from the first, have a cache of their own.
    if (outline.has_any(skips_mtp | shares_tail)) cached -= it.tail;
    if (outline.has(shares_past_20)) cached = 20;
    REQUIRE(cached <= mixers.size(), "gemma3n has 20 blocks or more");
    const auto caches = [&](Mixer mixer) { return std::ranges::count(std::span(mixers).first(cached), mixer) > 0; };

    const bool may_slide = outline.sliding_period > 0 || outline.has(lists_sliding);
    const bool must_slide = may_slide && outline.has_any(needs_window | full_layer_first) && it.window > 0U;
    if (must_slide) REQUIRE(caches(Mixer::sliding), "a model with a window has a layer that slides");
    const bool attends = caches(Mixer::attention) || caches(Mixer::sliding);
    if (outline.has_any(lists_recurrent | attends_by_period))
        REQUIRE(attends && caches(Mixer::recurrent), "a hybrid has layers of both kinds");
    if (!outline.has_any(shares_tail | shares_past_20) || cached == mixers.size()) return {};
    REQUIRE(cached >= 2 && mixers[cached - 1] == Mixer::attention && mixers[cached - 2] == Mixer::sliding,
            "a shared cache is that of a sliding layer and the full one after it");
    for (std::size_t layer = cached; layer < mixers.size(); ++layer) {
        const std::size_t owner = mixers[layer] == Mixer::sliding ? cached - 2 : cached - 1;
        REQUIRE(it.blocks[layer].kv_heads == it.blocks[owner].kv_heads,
                "a layer has the heads of the cache that it shares");
    }
    return {};
}

Validity check_config(const Decoder& it, const Outline& outline, const SafetensorsModel& model) {
    if (!it.body) {
        REQUIRE(!model_type_of(it.architecture).empty(), "a decoder in safetensors has a known model type");
        REQUIRE(!model.experts && it.weight_types.empty(),
                "with no body, a config's decoder has no tensors of its own");
    }
    REQUIRE(model.packaging == Packaging::plain && model.variant == Variant::none,
            "a config's decoder has nothing around it");
    if (outline.has(lists_recurrent) && outline.recurrence == Recurrence::mamba2)
        REQUIRE(it.trained_context == 1U << 20U, "the converter gives a Mamba-2 hybrid a context of 2^20");
    if (!outline.has(attends_by_period))
        REQUIRE(!it.period && it.listed_layers == 0, "a config has a period or a list only for a hybrid");
    if (!outline.has(shares_tail)) REQUIRE(it.tail == 0, "a config's tail is one that shares its cache");
    if (outline.has(all_slide)) REQUIRE(!it.window, "a config has no window for a model that slides throughout");
    if (outline.has(never_attends))
        REQUIRE(it.head_size == 32, "a config has no head size for a model that never attends");
    if (it.architecture == "gemma2") REQUIRE(it.window, "gemma2's config has a window");
    REQUIRE(it.window != 0U, "a config's window is above zero");
    REQUIRE(it.mla == outline.has(low_rank), "the converter gives MLA to every low-rank model");
    for (const Block& block : it.blocks)
        REQUIRE(block.kv_heads == it.blocks.front().kv_heads, "a config has one count of KV heads");
    return {};
}

Validity check_gguf(const Decoder& it, const GgufModel& model) {
    const Geometry& geometry = model.geometry;
    REQUIRE(model.architecture == Architecture::known && !model.no_tensors,
            "a decoder's file has an architecture and tensors");
    REQUIRE(model.mtp_layers == 0 && !model.latent, "beside a decoder, experts are neither MTP's nor latent");
    REQUIRE(geometry.layers.size() + it.tail <= it.blocks.size(), "the experts are within a decoder's main blocks");
    REQUIRE(is_gated(geometry) == has_experts(geometry), "beside a decoder, experts are gated");
    REQUIRE(it.weight_types.empty() || (it.architecture == "llama" && !has_experts(geometry)),
            "only a dense llama has all its tensors");
    return {};
}

Validity check_shards_of_whole_model(const Case& example, const SafetensorsModel& model) {
    const ConfigType* type = config_type_named(example.body()->model_type);
    REQUIRE(type != nullptr && type->architecture == example.decoder->architecture,
            "the model type is one of the architecture's");
    REQUIRE(model.circumstances == Circumstances() && model.strays.empty(), "a whole model has nothing around it");
    const StoredExperts* experts = example.stored_experts();
    const std::uint64_t of_experts =
        experts != nullptr && !experts->stacked ? 2 * experts->experts * experts->layers : 0;
    REQUIRE(model.shards.size() <= (3 * example.decoder->blocks.size()) + of_experts, "each shard gets a tensor");
    return {};
}

Validity check_body(const Case& example, const Body& body) {
    REQUIRE(outline_of(example.decoder->architecture) != nullptr, "a whole model's architecture is a proven one");
    REQUIRE(body.feed_forward >= 2 && body.feed_forward <= 1U << 20U, "the feed-forward length is 2 to 2^20");
    REQUIRE(body.vocabulary >= 4 && body.vocabulary <= 1U << 20U, "the vocabulary is 4 to 2^20");
    REQUIRE(!example.request.sizes_only && !example.request.bank_format,
            "a whole model's headers are read, and give its banks' format");
    REQUIRE(body.group_size >= 16 && body.group_size <= 1024, "a group has 16 to 1,024 weights");
    for (const auto size : {body.used_experts, body.query_rank, body.per_layer_width})
        REQUIRE(size.value_or(1) >= 1 && size.value_or(1) <= 1U << 16U, "a body's own sizes are 1 to 2^16");
    REQUIRE(!example.has(DamageKind::no_block_count), "a decoder states its blocks");
    if (example.safetensors() != nullptr) REQUIRE_VALID(check_shards_of_whole_model(example, *example.safetensors()));
    Case fitted = example;
    fit_to_its_outline(fitted);
    REQUIRE(fitted == example, "a whole model's experts, output and tensors are as its outline has them");
    return {};
}

}  // namespace

Validity check_cache_request(const CacheRequest& asked) {
    REQUIRE(asked.parallel >= 1 && asked.parallel <= 1024, "there are 1 to 1,024 sequences");
    REQUIRE(asked.context <= 1U << 25U, "the context is at most 2^25");
    REQUIRE(asked.ubatch > 0 && asked.ubatch <= 1U << 22U, "the ubatch is 1 to 2^22");
    REQUIRE(asked.stated_bytes.value_or(0) < std::uint64_t{1} << 46U, "a stated cache is below 2^46");
    REQUIRE(is_a_ggml_type(asked.type_k) && is_a_ggml_type(asked.type_v), "cache types are upper-case ggml types");
    return {};
}

Validity check_decoder(const Case& example) {
    REQUIRE(example.decoder && example.request.cache && example.table() == nullptr,
            "a decoder and a cache go together, in a checkpoint");
    REQUIRE(!example.damage || example.body() != nullptr, "only a whole model has both damage and a cache");
    const Decoder& decoder = *example.decoder;
    const Outline* known = outline_of(decoder.architecture);
    REQUIRE(known != nullptr || decoder.architecture == "t5", "the architecture is a proven one, or t5");
    const Outline unproven;
    const Outline& outline = known == nullptr ? unproven : *known;

    REQUIRE(decoder.body || !outline.has(judged_only), "that architecture comes only as a whole model");
    REQUIRE(!is_judged_only(example) || (!example.damage && !example.launch),
            "a model whose banks the oracle does not know has no damage and no launch of the banks");
    REQUIRE_VALID(check_sizes(decoder));
    REQUIRE_VALID(check_cache_request(*example.request.cache));
    REQUIRE_VALID(check_behaviours(decoder, outline));
    REQUIRE_VALID(check_pattern(decoder, outline));
    REQUIRE_VALID(check_wording(decoder, example.format()));
    if (known != nullptr) REQUIRE_VALID(check_layers(decoder, outline));
    if (decoder.body) REQUIRE_VALID(check_body(example, *decoder.body));
    if (example.gguf() != nullptr && !decoder.body) REQUIRE_VALID(check_gguf(decoder, *example.gguf()));
    if (example.safetensors() != nullptr) REQUIRE_VALID(check_config(decoder, outline, *example.safetensors()));

    const TrueCache cache = true_cache(example);
    REQUIRE(cache.kv_bytes + cache.state_bytes < Wide{1} << 46U && bulk_bytes(example) < Wide{1} << 46U,
            "a cache and its model are each below 2^46 bytes");
    return {};
}

}  // namespace loadproof::cases
