#include <algorithm>

#include "case/model_facts.hpp"
#include "case_file/validity.hpp"
#include "oracle/true_cache.hpp"

namespace loadproof::cases {
namespace {

Validity check_sizes(const Decoder& it, const CacheRequest& asked) {
    REQUIRE(!it.blocks.empty() && it.blocks.size() <= 128 && it.tail < it.blocks.size(),
            "a decoder has 1 to 128 blocks, not all of them its tail");
    for (const std::uint64_t size :
         {it.heads, it.head_size, it.key_length.value_or(1), it.value_length.value_or(1), it.sliding_length.value_or(1),
          it.conv_kernel, it.state_size, it.groups, asked.parallel}) {
        REQUIRE(size >= 1 && size <= 1024, "a decoder's sizes, and the sequences, are 1 to 1,024");
    }
    REQUIRE(std::max({it.window.value_or(0), it.period.value_or(0), it.trained_context, asked.context, asked.ubatch}) <=
                    1U << 22U &&
                std::min(it.trained_context, asked.ubatch) >= 1 &&
                asked.stated_bytes.value_or(0) < std::uint64_t{1} << 46U,
            "lengths are at most 2^22, and a stated cache is below 2^46");
    const auto is_a_type = [](const std::string& name) { return find_type<ggml_types>(name) != nullptr; };
    REQUIRE(is_a_type(asked.type_k) && is_a_type(asked.type_v) && std::ranges::all_of(it.weight_types, is_a_type),
            "cache and weight types are upper-case ggml types");
    REQUIRE(it.heads % it.groups == 0 && it.conv_kernel > 1,
            "the groups divide the heads, and a convolution looks back");
    return {};
}

// Beyond having one right answer, a valid decoder is one that llama.cpp can build.
Validity check_habits(const Decoder& it, const Lineage& lineage) {
    for (const auto& [mixer, kv_heads] : it.blocks) {
        constexpr auto habit_for =
            std::to_array<std::uint32_t>({0, lists_sliding, lists_recurrent, lists_feed_forward});
        REQUIRE(mixer == Mixer::attention || lineage.has(habit_for.at(std::to_underlying(mixer))),
                "the architecture has blocks of that kind");
        REQUIRE(kv_heads >= 1 && it.heads % kv_heads == 0 &&
                    (lineage.has(groups_heads) || kv_heads == (it.mla ? 1 : it.heads)) &&
                    (lineage.has(heads_by_layer) || kv_heads == it.blocks.front().kv_heads),
                "the KV heads divide the heads, and vary only as the architecture lets them");
    }
    REQUIRE(lineage.has(low_rank) ? it.value_length && it.key_length == *it.value_length + 32 &&
                                        (it.mla || it.value_length == it.head_size)
                                  : (it.key_length == it.value_length || lineage.has(unlike_values)) &&
                                        (!it.key_length || lineage.has(any_head_length)),
            "the heads' lengths vary only as the architecture lets them");
    REQUIRE(it.mla == lineage.has(may_compress) || it.architecture == "deepseek2", "MLA goes with its architectures");
    REQUIRE(lineage.recurrence != Recurrence::mamba2 || inner_size_of(it) % it.state_size == 0,
            "Mamba-2's state size divides its inner size");
    REQUIRE(it.sliding_length.has_value() == lineage.has(shares_tail), "only gemma4 has a sliding length");
    // With a quantised cache, llama.cpp crashes on the first of these, and lets the second past its own check.
    REQUIRE(!it.sliding_length || (*it.sliding_length % 64 == 0) == (it.key_length.value_or(it.head_size) % 64 == 0),
            "64 divides both of gemma4's head lengths or neither");
    REQUIRE(!lineage.has(no_flash_attention) || it.head_size % 32 == 0, "32 divides grok's head size");
    const bool is_zero_a_window = lineage.has(needs_window | slides_unasked) && !lineage.has(fixed_window);
    REQUIRE(it.window ? *it.window > 0 || !is_zero_a_window : !lineage.has(needs_window),
            "an architecture that needs a window has one");
    return {};
}

Validity check_pattern(const Decoder& it, const Lineage& lineage) {
    const bool may_slide_by_period = lineage.sliding_period > 0;
    if (lineage.has(attends_by_period)) REQUIRE(it.period != 0U, "a hybrid's period is above zero");
    if (it.period)
        REQUIRE(may_slide_by_period || lineage.has(attends_by_period),
                "a period goes with an architecture that has one");
    if (it.period && may_slide_by_period)
        REQUIRE(!it.lists_pattern, "one key holds a period or a list of sliding layers");
    const bool has_a_list = may_slide_by_period || lineage.has(attends_by_period) || it.indexer_length;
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
    REQUIRE((it.wording == Wording::ollama) == (format == Format::gguf),
            "only a GGUF is Ollama's, and the other wordings are a config's");
    if (it.wording == Wording::ollama) REQUIRE(it.architecture == "gpt-oss", "Ollama has its own name for gpt-oss");
    if (it.wording == Wording::params) REQUIRE(it.architecture == "llama", "params.json describes a llama");
    if (it.wording == Wording::per_layer || it.wording == Wording::unified)
        REQUIRE(it.architecture == "gemma4", "per_layer_config describes a gemma4");
    return {};
}

Validity check_layers(const Decoder& it, const Lineage& lineage) {
    std::vector<Mixer> mixers(it.blocks.size());
    for (std::size_t layer = 0; layer < mixers.size(); ++layer) mixers[layer] = true_mixer(it, layer);
    const std::size_t cached =
        lineage.has(shares_past_20) ? 20 : mixers.size() - (lineage.has(skips_mtp | shares_tail) ? it.tail : 0);
    REQUIRE(cached <= mixers.size(), "gemma3n has 20 blocks or more");
    const auto has = [&](Mixer mixer) { return std::ranges::count(std::span(mixers).first(cached), mixer) > 0; };

    const bool may_slide = lineage.sliding_period > 0 || lineage.has(lists_sliding);
    REQUIRE(!may_slide || has(Mixer::sliding) ||
                (!lineage.has(needs_window | full_layer_first) || it.window.value_or(0) == 0),
            "a model with a window has a layer that slides");
    REQUIRE(!lineage.has(lists_recurrent | attends_by_period) ||
                (has(Mixer::recurrent) && (has(Mixer::attention) || has(Mixer::sliding))),
            "a hybrid has layers of both kinds");
    if (!lineage.has(shares_tail | shares_past_20) || cached == mixers.size()) return {};
    REQUIRE(cached >= 2 && mixers[cached - 1] == Mixer::attention && mixers[cached - 2] == Mixer::sliding,
            "a shared cache is that of a sliding layer and the full one after it");
    for (std::size_t layer = cached; layer < mixers.size(); ++layer) {
        REQUIRE(it.blocks[layer].kv_heads == it.blocks[cached - (mixers[layer] == Mixer::sliding ? 2 : 1)].kv_heads,
                "a layer has the heads of the cache that it shares");
    }
    return {};
}

Validity check_config(const Decoder& it, const Lineage& lineage, const SafetensorsModel& model) {
    REQUIRE(!model_type_of(it.architecture).empty() && !model.experts && model.packaging == Packaging::plain &&
                model.variant == Variant::none && it.weight_types.empty(),
            "a decoder in safetensors has a known model type, no stored experts and nothing around it");
    REQUIRE(
        !lineage.has(lists_recurrent) || lineage.recurrence != Recurrence::mamba2 || it.trained_context == 1U << 20U,
        "the converter gives a Mamba-2 hybrid a context of 2^20");
    REQUIRE(it.listed_layers == 0 || lineage.has(attends_by_period), "a config lists only a hybrid's layers");
    const auto has_first_heads = [&it](const Block& block) { return block.kv_heads == it.blocks.front().kv_heads; };
    REQUIRE((!it.period || lineage.has(attends_by_period)) && (it.tail == 0 || lineage.has(shares_tail)) &&
                it.window != 0U && (it.window ? !lineage.has(all_slide) : it.architecture != "gemma2") &&
                it.mla == lineage.has(low_rank) && (!lineage.has(never_attends) || it.head_size == 32) &&
                std::ranges::all_of(it.blocks, has_first_heads),
            "a decoder in safetensors has only what a config.json can say");
    return {};
}

Validity check_gguf(const Decoder& it, const GgufModel& model) {
    const Geometry& geometry = model.geometry;
    REQUIRE(model.architecture == Architecture::known && model.mtp_layers == 0 && !model.latent && !model.no_tensors &&
                geometry.layers.size() + it.tail <= it.blocks.size() && is_gated(geometry) == has_experts(geometry),
            "beside a decoder, the geometry is plain, gated, and within its main blocks");
    REQUIRE(it.weight_types.empty() || (it.architecture == "llama" && !has_experts(geometry)),
            "only a dense llama has all its tensors");
    return {};
}

}  // namespace

Validity check_decoder(const Case& example) {
    REQUIRE(example.decoder && example.request.cache && !example.damage && example.table() == nullptr,
            "a decoder and a cache go together, in a healthy checkpoint");
    const Decoder& decoder = *example.decoder;
    const Lineage* known = lineage_of(decoder.architecture);
    REQUIRE(known != nullptr || decoder.architecture == "t5", "the architecture is a proven one, or t5");
    const Lineage lineage = known == nullptr ? Lineage() : *known;

    Validity valid = check_sizes(decoder, *example.request.cache);
    if (valid) valid = check_habits(decoder, lineage);
    if (valid) valid = check_pattern(decoder, lineage);
    if (valid) valid = check_wording(decoder, example.format());
    if (valid && known != nullptr) valid = check_layers(decoder, lineage);
    if (valid)
        valid = example.gguf() != nullptr ? check_gguf(decoder, *example.gguf())
                                          : check_config(decoder, lineage, *example.safetensors());
    if (!valid) return valid;
    const TrueCache cache = true_cache(example);
    REQUIRE(cache.kv_bytes + cache.state_bytes < Wide{1} << 46U && bulk_bytes(example) < Wide{1} << 46U,
            "a cache and its model are each below 2^46 bytes");
    REQUIRE(!example.launch || cache.refusal.empty(), "a launched model's cache can be sized");
    return {};
}

}  // namespace loadproof::cases
