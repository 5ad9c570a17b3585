// The laws that only a whole model can show: banks, a cache and damage in one checkpoint.
#include "laws/compare.hpp"
#include "laws/law.hpp"
#include "subjects/trial.hpp"

namespace loadproof::laws {
namespace {

Outcome is_exact_and_raises_nothing(const Subject& subject, const Case& example) {
    TRY(estimate_is_true(subject, example));
    const Result<Estimate> estimate = Trial(subject.parts.value(), example).estimate();
    const bool is_for_mlx = example.body()->quantisation == cases::Quantisation::mlx;
    for (const auto& [code, message] : estimate ? estimate->warnings : std::vector<Warning>()) {
        if (is_for_mlx && doubt_named(code) == Doubt::cache_of_another_engine) continue;
        if (doubt_named(code) || code == "bare_blocks" || code == "config_unread")
            return fail(Fault::violation, "it warned of {} without cause: {}", code, message);
    }
    return {};
}

}  // namespace

std::vector<Law> whole_model_laws() {
    using enum cases::Format;
    const Recipe whole{.formats = {safetensors, gguf},
                       .reads_headers = true,
                       .cache = Recipe::Cache::sized,
                       .whole = Recipe::Whole::only};
    Recipe launched = whole;
    launched.has_banks = launched.has_launch = true;
    launched.excluded = cases::traits_from({cases::Feature::large_file});
    Recipe damaged = whole;
    damaged.health = Recipe::Health::damaged;
    damaged.excluded = launched.excluded;
    Recipe published = whole;
    published.published = Recipe::Published::always;
    published.takes_judged_only = true;
    // A real vocabulary, or a tensor for each of many experts, takes most of a minute under a sanitizer.
    published.excluded = cases::traits_from({cases::Feature::tokenizer});
    published.can_be_served = [](const Case& example) {
        const cases::StoredExperts* stored = example.stored_experts();
        return stored == nullptr || stored->experts * stored->layers <= 2048;
    };
    for (const cases::PublishedFamily& family : cases::published_families()) {
        for (const std::string_view name : {family.architecture, family.model_type})
            std::ignore = published.claims.add(std::string(name));
    }
    return {
        {"whole.exact",
         "every architecture and config type gets its weights, banks and cache, and no doubt",
         whole,
         is_exact_and_raises_nothing,
         {"no_recurrent_state", Fault::undercount}},
        {.name = "whole.published",
         .statement = "a published shape is exact in each of its forms, with all that its writer adds",
         .recipe = published,
         .check = is_exact_and_raises_nothing,
         .broken_by = {"no_recurrent_state", Fault::undercount},
         .cost = 40},
        {"whole.banks_and_cache",
         "a plan charges both the banks and the cache of one model",
         launched,
         plan_is_true,
         {"plan_without_granules", Fault::undercount}},
        {"whole.damage_refused",
         "damage is refused with its code when a cache is asked for too",
         damaged,
         estimate_is_true,
         {"missing_shard_skipped", Fault::fail_open}},
    };
}

}  // namespace loadproof::laws
