#include "cache/cache.hpp"

#include "core/text.hpp"
#include "formats/element_types.hpp"

namespace loadproof {
namespace {

constexpr std::string_view cache_types = "f32 f16 bf16 q8_0 q4_0 q4_1 iq4_nl q5_0 q5_1";
constexpr Bytes tensor_alignment = 32_B;

Refused rejected_setting(std::string_view path, std::string_view cause) {
    return refuse_and_advise(Code::unsupported, path, cause, "llama.cpp would not start with these settings.");
}

Result<void> check_settings(const CacheSettings& settings) {
    if (settings.parallel == 0 || settings.parallel > most_sequences)
        return rejected_setting("", fmt::format("there must be 1 to {} sequences", most_sequences));
    if (settings.context > most_context)
        return rejected_setting("", fmt::format("the context must be at most {}", grouped(most_context)));
    if (settings.ubatch_size == 0 || settings.ubatch_size > UINT32_MAX)
        return rejected_setting("", "the ubatch size must be above zero and fit 32 bits");
    return {};
}

Result<const ElementType*> cache_type(std::string_view name) {
    const ElementType* type = ggml_type(name);
    if (type != nullptr && has_word(cache_types, type->name)) return type;
    return rejected_setting("", fmt::format("{} is not among the cache types ({})", excerpt(name), cache_types));
}

std::uint64_t in_whole_steps(std::uint64_t cells) { return (cells + context_step - 1) / context_step * context_step; }

// What one cell takes in all of a group's layers.
Result<Tally> cell_bytes(const CacheShape& shape, const std::optional<HeadGroup>& group, const ElementType& key_type,
                         const ElementType& value_type) {
    if (!group) return Tally();
    for (const auto& [type, length] : {std::pair(&key_type, group->key_length), {&value_type, group->value_length}}) {
        if (type->divides(length)) continue;
        return rejected_setting(shape.path, fmt::format("{} has blocks of {}, which do not divide its heads of {}",
                                                        type->name, type->block_elements, length));
    }
    const Tally values = shape.caches_values ? value_type.bytes_of(group->value_length) : Tally();
    return (key_type.bytes_of(group->key_length) + values) * group->cached_heads;
}

Result<Tally> kv_bytes_of(const CacheShape& shape, const CachedLayers& layers, const CacheSettings& settings) {
    const ElementType& key_type = *TRY(cache_type(settings.key_type));
    const ElementType& value_type = *TRY(cache_type(settings.value_type));
    if (!shape.has_flash_attention && value_type.block_elements > 1)
        return rejected_setting(shape.path, "a quantised V cache needs flash attention, which this architecture lacks");

    const std::uint64_t streams = settings.kv_unified ? 1 : settings.parallel;
    const std::uint64_t cells = in_whole_steps((settings.context + streams - 1) / streams);
    const std::uint64_t in_sight = (shape.window * settings.parallel / streams) + settings.ubatch_size;
    const std::uint64_t sliding_cells = settings.swa_full ? cells : std::min(cells, in_whole_steps(in_sight));

    const Tally full = TRY(cell_bytes(shape, layers.full, key_type, value_type)) * cells;
    const Tally sliding = TRY(cell_bytes(shape, layers.sliding, key_type, value_type)) * sliding_cells;
    const Tally indexer = TRY(cell_bytes(shape, layers.indexer, key_type, value_type)) * cells;
    return (full + sliding + indexer) * streams;
}

Tally state_bytes_of(const CacheShape& shape, const CachedLayers& layers, std::uint64_t sequences) {
    const Tally layer = round_up(shape.convolution_state * sequences, tensor_alignment) +
                        round_up(shape.recurrent_state * sequences, tensor_alignment);
    return layer * layers.recurrent;
}

Result<Cache> cache_in(Build build, std::span<const CacheShape> shapes, const CacheSettings& settings) {
    Tally kv;
    Tally state;
    for (const CacheShape& shape : shapes) {
        kv += TRY(kv_bytes_of(shape, shape.layers.at(build), settings));
        state += state_bytes_of(shape, shape.layers.at(build), settings.parallel);
    }
    const Bytes total = TRY(exact(kv + state, shapes.front().path, "the cache"));
    return Cache{.settings = settings,
                 .kv_bytes = kv.bytes().value(),
                 .state_bytes = state.bytes().value(),
                 .total_bytes = total,
                 .build = build};
}

}  // namespace

Result<Cache> size_cache(std::span<const CacheShape> shapes, CacheSettings settings) {
    if (settings.context == 0) settings.context = TRY(trained_context_of(shapes.front()));
    TRY(check_settings(settings));
    if (settings.build) return cache_in(*settings.build, shapes, settings);

    Cache older = TRY(cache_in(Build::older, shapes, settings));
    // A build that does not start with these settings takes nothing.
    Result<Cache> newer = cache_in(Build::newer, shapes, settings);
    if (!newer && newer.error().code != Code::unsupported) return newer;
    return newer && newer->total_bytes > older.total_bytes ? std::move(*newer) : std::move(older);
}

Result<std::uint64_t> trained_context_of(const CacheShape& shape) {
    if (shape.trained_context > 0) return shape.trained_context;
    return refuse_and_advise(Code::incomplete_metadata, shape.path, "it does not give the trained context",
                             "Give --context a number above zero.");
}

}  // namespace loadproof
