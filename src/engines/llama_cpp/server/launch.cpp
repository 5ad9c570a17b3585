// Restates common_params_parser_init in common/arg.cpp, and llama_context::llama_context in src/llama-context.cpp.
#include "engines/llama_cpp/server/launch.hpp"

#include <charconv>
#include <cmath>

#include "core/token_count.hpp"
#include "engines/engine.hpp"

namespace loadproof::llama_cpp {
namespace {

std::optional<std::uint64_t> tokens_in(std::string_view typed) {
    const auto tokens = parse_tokens(typed);
    return tokens <= most_context ? tokens : std::nullopt;
}

Flags::Taken take_context(ServerArgs& launch, std::string_view typed) {
    launch.wants_largest_context = typed == "max";
    launch.context = tokens_in(typed).value_or(0);
    if (launch.wants_largest_context || tokens_in(typed)) return {};
    return std::unexpected(excerpt(typed) + " is neither a count of tokens, such as 8192 or 128k, nor max");
}

Flags::Taken take_sequence_context(ServerArgs& launch, std::string_view typed) {
    launch.sequence_context = tokens_in(typed);
    if (launch.sequence_context > 0U) return {};
    return std::unexpected(excerpt(typed) + " is not a count of tokens, such as 8192 or 128k");
}

Flags::Taken take_parallel(ServerArgs& launch, std::string_view typed) {
    launch.wants_most_sequences = typed == "auto";
    launch.parallel = launch.wants_most_sequences ? 1 : parse_digits(typed).value_or(0);
    if (*launch.parallel >= 1 && *launch.parallel <= most_sequences) return {};
    return std::unexpected(fmt::format("{} is neither a number from 1 to {} nor auto", excerpt(typed), most_sequences));
}

Flags::Taken take_count(std::optional<Count>& count, std::string_view typed) {
    const auto number = parse_digits(typed);
    if (!number && typed != "all" && typed != "auto")
        return std::unexpected(excerpt(typed) + " is not a number of layers, all or auto");
    count = number ? Count{.stated = *number} : Count{typed == "all" ? Count::Kind::all : Count::Kind::automatic};
    return {};
}

Flags::Taken take_split(ServerArgs& launch, std::string typed) {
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

Flags::Taken take_cache_ram(ServerArgs& launch, std::string_view typed) {
    launch.cache_ram = parse_digits(typed);
    if (launch.cache_ram && *launch.cache_ram <= INT32_MAX) return {};
    return std::unexpected(typed == "-1" ? "with no limit the saved prompts outgrow any host; give a number of MiB"
                                         : excerpt(typed) + " is not a whole number of MiB");
}

auto setting(std::optional<bool>& target, bool value) {
    return [&target, value](const std::string& /*typed*/) -> Flags::Taken {
        target = value;
        return {};
    };
}

}  // namespace

void declare_cache_flags(Flags& flags, ServerArgs& launch) {
    constexpr std::array<std::string_view, 2> off_or_on{"off", "on"};
    constexpr std::array<std::string_view, 2> none_or_mtp{"none", "draft-mtp"};
    flags.add({"--context", "N|max", "Tokens over all sequences, such as 128k (default: the trained context)",
               std::bind_front(take_context, std::ref(launch))});
    flags.also_spelt("-c --ctx-size");
    flags.add({"--parallel", "N|auto", "Sequences (default: four, in a unified cache); auto needs --sequence-context",
               std::bind_front(take_parallel, std::ref(launch))});
    flags.also_spelt("-np");
    flags.add({"--sequence-context", "N", "Tokens for each sequence, in place of --context",
               std::bind_front(take_sequence_context, std::ref(launch))});
    flags.add({"--kv-unified", "", "All sequences share one cache", setting(launch.kv_unified, true)});
    flags.also_spelt("-kvu");
    flags.add({"--no-kv-unified", "", "Each sequence has its own", setting(launch.kv_unified, false)});
    flags.also_spelt("-no-kvu");
    flags.choice<bool>("--flash-attn", launch.flash_attention, off_or_on, "Flash attention (default on)");
    flags.also_spelt("-fa");
    flags.number("--batch-size", launch.batch_size, {1, INT32_MAX}, "Tokens in one call (default 2048)");
    flags.also_spelt("-b");
    flags.number("--ubatch-size", launch.ubatch_size, {1, INT32_MAX}, "Tokens in one step (default 512)");
    flags.also_spelt("-ub");
    flags.add({"--cache-type-k", "TYPE", "The keys' type (default f16)", taking_a_ggml_type(launch.key_type)});
    flags.also_spelt("-ctk");
    flags.add({"--cache-type-v", "TYPE", "The values' type (default f16)", taking_a_ggml_type(launch.value_type)});
    flags.also_spelt("-ctv");
    flags.toggle("--swa-full", launch.swa_full, "Sliding-window layers get a cache of full length");
    flags.choice<bool>("--spec-type", launch.drafts_with_mtp, none_or_mtp, "Draft with the model's own MTP blocks");
    flags.number("--spec-draft-n-max", launch.drafted_tokens, {1, 64}, "Tokens in one draft (default 3)");
}

void declare_placement_flags(Flags& flags, ServerArgs& launch) {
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
    flags.add({"--cache-ram", "MiB", "Saved prompts on the host (default: 8192, or what the host has room for)",
               std::bind_front(take_cache_ram, std::ref(launch))});
    flags.also_spelt("-cram");
    flags.number("--ctx-checkpoints", launch.checkpoints, {0, INT32_MAX},
                 "Checkpoints of each sequence on the host (default: 32, or what the host has room for)");
    flags.also_spelt("-ctxcp --swa-checkpoints");
    flags.toggle("--no-mmproj", launch.leaves_out_the_projector, "Leave out the model's projector");
    declare_accepted_doubts(flags, launch.accepted);
}

Usage check_flags(const ServerArgs& launch, std::size_t gpus) {
    if (gpus == 0 && (launch.wants_largest_context || launch.wants_most_sequences))
        return std::unexpected("what fits depends on a machine: --context max and --parallel auto go with plan");
    if (launch.tensor_split.size() > gpus) return std::unexpected("--tensor-split has more shares than there are GPUs");
    if (launch.sequence_context && (launch.context > 0 || launch.wants_largest_context))
        return std::unexpected("give either --context or --sequence-context");
    if (launch.wants_most_sequences && !launch.sequence_context)
        return std::unexpected("--parallel auto needs --sequence-context");
    return {};
}

Result<Settings> settings_of(const ServerArgs& launch, const CacheShape& shape, bool drafts) {
    const std::uint64_t parallel = launch.parallel.value_or(4);
    const std::uint64_t stated = launch.sequence_context ? *launch.sequence_context * parallel : launch.context;
    const std::uint64_t context = stated > 0 ? stated : TRY(trained_context_of(shape));
    const std::uint64_t batch_size = std::min(launch.batch_size, context);
    const CacheSettings cache{
        .context = context,
        .parallel = parallel,
        .key_type = launch.key_type,
        .value_type = launch.value_type,
        .ubatch_size = std::min(launch.ubatch_size, batch_size),
        .kv_unified = launch.kv_unified.value_or(!launch.parallel),
        .swa_full = launch.swa_full,
        .flash_attention = launch.flash_attention && shape.has_flash_attention,
        .is_on_a_gpu = true,
        .state_copies = launch.drafts_with_mtp && shape.can_take_tokens_back ? launch.drafted_tokens + 1 : 1};
    TRY(size_cache({&shape, 1}, cache));
    if (batch_size < parallel) return rejected_setting(shape.path, "a batch must hold a token of each sequence");
    const std::uint64_t outputs = parallel * (drafts ? launch.drafted_tokens + 1 : 1);
    return Settings{
        .cache = cache, .batch_size = batch_size, .outputs = std::min(outputs, batch_size), .drafts = drafts};
}

Result<Settings> draft_settings_of(Settings settings, const CacheShape& shape) {
    CacheSettings& cache = settings.cache;
    cache.key_type = cache.value_type = "f16";
    cache.state_copies = 1;
    cache.flash_attention = cache.flash_attention && shape.has_flash_attention;
    settings.outputs = cache.parallel;
    TRY(size_cache({&shape, 1}, cache));
    return settings;
}

}  // namespace loadproof::llama_cpp
