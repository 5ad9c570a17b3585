#include "engines/llama_server/launch.hpp"

#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "formats/element_types.hpp"

namespace loadproof::llama_server {
namespace {

Flags::Taken take_context(Launch& launch, std::string_view typed) {
    launch.wants_largest_context = typed == "max";
    if (launch.wants_largest_context) return {};
    const std::uint64_t unit = typed.ends_with('k') || typed.ends_with('K') ? 1024 : 1;
    const auto number = parse_digits(typed.substr(0, typed.size() - (unit > 1 ? 1 : 0)));
    if (!number || *number > most_context / unit)
        return std::unexpected(excerpt(typed) + " is neither a count of tokens, such as 8192 or 128k, nor max");
    launch.context = *number * unit;
    return {};
}

Flags::Taken take_count(std::optional<Count>& count, std::string_view typed) {
    const auto number = parse_digits(typed);
    if (!number && typed != "all" && typed != "auto")
        return std::unexpected(excerpt(typed) + " is not a number of layers, all or auto");
    count = number ? Count{.stated = *number} : Count{typed == "all" ? Count::Kind::all : Count::Kind::automatic};
    return {};
}

Flags::Taken take_split(Launch& launch, std::string typed) {
    launch.tensor_split.clear();
    launch.searches_for_a_split = typed == "auto";
    if (launch.searches_for_a_split) return {};
    std::ranges::replace(typed, '/', ',');
    for (const std::string_view item : split(typed, ',')) {
        float& share = launch.tensor_split.emplace_back(-1);
        const bool is_a_number = std::from_chars(item.begin(), item.end(), share).ptr == item.end();
        if (!is_a_number || std::isnan(share) || share < 0 || share > 1e15F)
            return std::unexpected(excerpt(item) + " is not a share, as in 3,1");
    }
    if (std::ranges::any_of(launch.tensor_split, [](float share) { return share > 0; })) return {};
    return std::unexpected("some GPU must have a share above zero");
}

Flags::Taken take_type(std::string& name, std::string_view typed) {
    const ElementType* type = ggml_type(typed);
    if (type == nullptr) return std::unexpected(excerpt(typed) + " is not a ggml type, such as f16 or q8_0");
    name = type->name;
    return {};
}

Refused rejected(const CacheShape& shape, std::string_view cause) {
    return refuse_and_advise(Code::unsupported, shape.path, cause, "llama.cpp would not start with these settings.");
}

}  // namespace

void declare_flags(Flags& flags, Launch& launch) {
    constexpr std::array<std::string_view, 2> off_or_on{"off", "on"};
    flags.add({"--context", "N|max", "Tokens over all sequences, such as 128k (default: the trained context)",
               std::bind_front(take_context, std::ref(launch))});
    flags.also_spelt("-c --ctx-size");
    flags.number("--parallel", launch.parallel, {1, most_sequences}, "Sequences (default: four, in a unified cache)");
    flags.also_spelt("-np");
    flags.toggle("--kv-unified", launch.kv_unified, "All sequences share one cache");
    flags.also_spelt("-kvu");
    flags.add({"--gpu-layers", "N|all|auto", "The last so many layers are on GPUs; the output counts (default all)",
               std::bind_front(take_count, std::ref(launch.gpu_layers))});
    flags.also_spelt("-ngl --n-gpu-layers");
    flags.add({"--n-cpu-moe", "N|all|auto", "The first so many layers keep their experts on the host (default 0)",
               std::bind_front(take_count, std::ref(launch.cpu_expert_layers))});
    flags.also_spelt("-ncmoe");
    flags.add({"--tensor-split", "A,B...|auto", "Each GPU's share of the layers (default: by free memory)",
               std::bind_front(take_split, std::ref(launch))});
    flags.also_spelt("-ts");
    flags.toggle("--fit", launch.fit, "Each of those three that is not stated is auto");
    flags.choice<bool>("--flash-attn", launch.flash_attention, off_or_on, "Flash attention (default on)");
    flags.also_spelt("-fa");
    flags.number("--batch-size", launch.batch_size, {1, INT32_MAX}, "Tokens in one call (default 2048)");
    flags.also_spelt("-b");
    flags.number("--ubatch-size", launch.ubatch_size, {1, INT32_MAX}, "Tokens in one step (default 512)");
    flags.also_spelt("-ub");
    flags.add({"--cache-type-k", "TYPE", "The keys' type (default f16)",
               std::bind_front(take_type, std::ref(launch.key_type))});
    flags.also_spelt("-ctk");
    flags.add({"--cache-type-v", "TYPE", "The values' type (default f16)",
               std::bind_front(take_type, std::ref(launch.value_type))});
    flags.also_spelt("-ctv");
    flags.toggle("--swa-full", launch.swa_full, "Sliding-window layers get a cache of full length");
    flags.size("--host-reserve", launch.host_reserve, "Host memory to leave free (default 3GiB)");
    declare_accepted_doubts(flags, launch.accepted);
}

Result<Settings> settings_of(const Launch& launch, const CacheShape& shape) {
    const std::uint64_t context = launch.context > 0 ? launch.context : TRY(trained_context_of(shape));
    const std::uint64_t batch_size = std::min(launch.batch_size, context);
    Settings settings{.cache = {.context = context,
                                .parallel = launch.parallel.value_or(4),
                                .key_type = launch.key_type,
                                .value_type = launch.value_type,
                                .ubatch_size = std::min(launch.ubatch_size, batch_size),
                                .kv_unified = launch.kv_unified || !launch.parallel,
                                .swa_full = launch.swa_full,
                                .build = Build::newer},
                      .flash_attention = launch.flash_attention && shape.has_flash_attention,
                      .batch_size = batch_size};
    TRY(size_cache({&shape, 1}, settings.cache));
    if (!settings.flash_attention && ggml_type(launch.value_type)->block_elements > 1)
        return rejected(shape, "a quantised V cache needs flash attention");
    if (!shape.caches_values && launch.key_type != launch.value_type)
        return rejected(shape, "with MLA the keys and the values must be of one type");
    if (batch_size < settings.cache.parallel) return rejected(shape, "a batch must hold a token of each sequence");
    return settings;
}

}  // namespace loadproof::llama_server
