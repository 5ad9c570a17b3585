#include "oracle/true_cache.hpp"

#include <algorithm>

#include "case/model_facts.hpp"

namespace loadproof::cases {
namespace {

Wide padded_to(Wide unit, Wide count) { return (count + unit - 1) / unit * unit; }

bool has_own_cache(const Decoder& decoder, const Outline& outline, std::size_t layer) {
    if (outline.has(shares_past_20)) return layer < 20;
    return layer + decoder.tail < decoder.blocks.size();
}

// In floats, for one layer and one sequence.
std::array<Wide, 2> state_tensors(const Decoder& decoder, Recurrence recurrence) {
    const Wide past = decoder.conv_kernel - 1;
    const Wide inner = inner_size_of(decoder);
    const Wide embedding = decoder.embedding();
    switch (recurrence) {
        case Recurrence::mamba: return {past * inner, inner * decoder.state_size};
        case Recurrence::convolution: return {past * embedding, 0};
        case Recurrence::rwkv:
            return {(decoder.architecture == "arwkv7" ? 1 : 2) * embedding, embedding * decoder.head_size};
        case Recurrence::kda: return {3 * past * inner, inner * decoder.state_size};
        default: return {past * (inner + (Wide{2} * decoder.groups * decoder.state_size)), inner * decoder.state_size};
    }
}

bool is_cache_type(std::string_view type) {
    constexpr std::array types{"F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "IQ4_NL", "Q5_0", "Q5_1", "F8_E4M3"};
    return std::ranges::count(types, type) > 0;
}

void add_model(TrueCache& cache, const Decoder& decoder, const CacheRequest& asked, Wide context) {
    const Outline& outline = *outline_of(decoder.architecture);
    const Wide streams = asked.kv_unified ? 1 : asked.parallel;
    const Wide all_cells = padded_to(256, padded_to(256, context) / streams);
    const Wide seen = (Wide{true_window(decoder, outline)} * (asked.kv_unified ? asked.parallel : 1)) + asked.ubatch;
    if (decoder.mla && (asked.type_k != asked.type_v || asked.type_k == "F8_E4M3")) cache.refusal = "unsupported";
    if (outline.has(no_flash_attention) && ggml_type_named(asked.type_v).block_elements > 1)
        cache.refusal = "unsupported";

    for (std::size_t layer = 0; layer < decoder.blocks.size(); ++layer) {
        const Mixer mixer = true_mixer(decoder, layer);
        const auto length = [&](std::optional<std::uint64_t> stated) {
            const std::uint64_t full = stated.value_or(decoder.head_size);
            return mixer == Mixer::sliding ? decoder.sliding_length.value_or(full) : full;
        };
        const std::uint64_t key = length(decoder.key_length);
        const std::uint64_t value = length(decoder.value_length);
        const bool is_in_whole_blocks = key % ggml_type_named(asked.type_k).block_elements == 0 &&
                                        value % ggml_type_named(asked.type_v).block_elements == 0;
        if (!is_in_whole_blocks && decoder.wording != Wording::no_heads) cache.refusal = "unsupported";
        if (!has_own_cache(decoder, outline, layer) || mixer == Mixer::feed_forward) continue;

        if (mixer == Mixer::recurrent || outline.has(both_in_each)) {
            for (const Wide floats : state_tensors(decoder, outline.recurrence))
                cache.state_bytes += padded_to(32, 4 * floats * asked.parallel);
        }
        if (mixer == Mixer::recurrent) continue;
        const Wide cells =
            mixer == Mixer::sliding && !asked.swa_full ? padded_to(256, std::min(all_cells, seen)) : all_cells;
        const std::uint64_t heads = decoder.blocks[layer].kv_heads;
        cache.kv_bytes += matrix_bytes(asked.type_k, key, heads) * cells * streams;
        if (!decoder.mla) cache.kv_bytes += matrix_bytes(asked.type_v, value, heads) * cells * streams;
        if (decoder.indexer_length && (!decoder.lists_pattern || decoder.lists(layer)))
            cache.kv_bytes += matrix_bytes(asked.type_k, *decoder.indexer_length, 1) * cells * streams;
    }
}

}  // namespace

TrueCache true_cache(const Case& example) {
    if (!example.request.cache) return {};
    const CacheRequest& asked = *example.request.cache;
    const Decoder& decoder = *example.decoder;
    if (asked.stated_bytes) return {.kv_bytes = *asked.stated_bytes};
    const bool is_blind = example.request.sizes_only;
    if (outline_of(decoder.architecture) == nullptr || (is_blind && example.gguf() != nullptr))
        return {.refusal = "unsupported"};
    if (decoder.lacks_a_key) return {.refusal = "incomplete_metadata"};
    if (is_blind && asked.with_draft) return {.refusal = "unsupported"};
    if (asked.parallel > 256 || !is_cache_type(asked.type_k) || !is_cache_type(asked.type_v))
        return {.refusal = "unsupported"};

    const Wide context = asked.context == 0 ? decoder.trained_context : asked.context;
    TrueCache cache;
    add_model(cache, decoder, asked, context);
    if (asked.with_draft) add_model(cache, draft_decoder(), asked, context);
    return cache;
}

}  // namespace loadproof::cases
