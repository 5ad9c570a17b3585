#include "engines/banks/cache_flags.hpp"

#include "core/token_count.hpp"
#include "engines/engine.hpp"

namespace loadproof {
namespace {

auto number_or(std::string_view word, std::optional<std::uint64_t>& number, bool& is_word, std::uint64_t least) {
    return [word, &number, &is_word, least](const std::string& typed) -> Flags::Taken {
        is_word = typed == word;
        number = parse_tokens(typed);
        if (is_word || (number && *number >= least)) return {};
        return std::unexpected(
            fmt::format("{} is neither a whole number from {} up nor {}", excerpt(typed), least, word));
    };
}

}  // namespace

void CacheFlags::declare(Flags& flags) {
    flags.add({"--context", "N|max",
               "Add the cache for N tokens over all sequences, such as 128k; 0 is the trained context",
               number_or("max", context_, wants_largest_context_, 0)});
    flags.also_spelt("-c");
    flags.add({"--parallel", "N|auto", "Sequences (default 1); auto needs --sequence-context",
               number_or("auto", parallel_, wants_most_sequences_, 1)});
    flags.add({"--sequence-context", "N", "Tokens for each sequence, in place of --context",
               [this](const std::string& typed) -> Flags::Taken {
                   sequence_context_ = parse_tokens(typed);
                   if (sequence_context_ > 0U && sequence_context_ <= most_context) return {};
                   return std::unexpected(
                       fmt::format("{} is not a whole number from 1 to {}", excerpt(typed), most_context));
               }});
    flags.add({"--cache-type-k", "TYPE", "The keys' type (default f16)", taking_a_ggml_type(key_type_)});
    flags.add({"--cache-type-v", "TYPE", "The values' type (default f16)", taking_a_ggml_type(value_type_)});
    flags.number("--ubatch-size", ubatch_size_, {1, UINT32_MAX}, "Tokens in one step (default 512)");
    flags.toggle("--kv-unified", kv_unified_, "All sequences share one cache");
    flags.toggle("--swa-full", swa_full_, "Sliding-window layers get a cache of full length");
    flags.size("--cache-bytes", stated_bytes_, "The cache's size, stated in place of any rule");
}

Usage CacheFlags::add_to(EstimateRequest& request) const {
    if (sequence_context_ && (context_ || wants_largest_context_))
        return std::unexpected("give either --context or --sequence-context");
    if (wants_most_sequences_ && !sequence_context_) return std::unexpected("--parallel auto needs --sequence-context");
    if (stated_bytes_ && grow() != Grow::nothing)
        return std::unexpected("a cache of stated size cannot grow: --cache-bytes cannot go with max or auto");
    request.stated_cache = stated_bytes_;
    if (!has_length()) {
        if (!has_settings() || stated_bytes_) return {};
        return std::unexpected("the cache's flags need --context, or no cache would be counted");
    }
    CacheSettings& settings = request.cache.emplace();
    settings.parallel = parallel_.value_or(1);
    // Any more sequences are refused, and must not wrap the product before that.
    settings.context = sequence_context_ ? *sequence_context_ * std::min(settings.parallel, most_sequences)
                                         : context_.value_or(context_step);
    settings.key_type = key_type_.value_or(settings.key_type);
    settings.value_type = value_type_.value_or(settings.value_type);
    settings.ubatch_size = ubatch_size_.value_or(settings.ubatch_size);
    settings.kv_unified = kv_unified_;
    settings.swa_full = swa_full_;
    return {};
}

Grow CacheFlags::grow() const {
    if (wants_largest_context_) return Grow::context;
    return wants_most_sequences_ ? Grow::parallel : Grow::nothing;
}

bool CacheFlags::has_settings() const {
    return parallel_ || wants_most_sequences_ || ubatch_size_ || key_type_ || value_type_ || kv_unified_ || swa_full_;
}

}  // namespace loadproof
