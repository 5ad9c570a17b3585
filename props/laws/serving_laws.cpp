#include "laws/serving_laws.hpp"

#include <numeric>
#include <ranges>

#include "case/whole_model.hpp"
#include "case_file/case_schema.hpp"
#include "case_file/validity.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "laws/bounds.hpp"
#include "laws/compare.hpp"
#include "subjects/serving.hpp"

namespace loadproof::laws {
namespace {

using cases::Feature;
using cases::traits_from;

std::string in_units(std::uint64_t bytes) {
    if (bytes < (1_MiB).count()) return counted(bytes, "byte");
    return fmt::format("{} ({})", counted(bytes, "byte"), in_binary_units(Bytes::of(bytes).value()));
}

std::string in_words(const Gpus& gpus) {
    if (gpus.size() == 1) return "a GPU of " + in_units(gpus.front());
    if (std::ranges::count(gpus, gpus.front()) == std::ssize(gpus))
        return fmt::format("{} GPUs of {} each", gpus.size(), in_units(gpus.front()));
    std::vector<std::string> sizes;
    std::ranges::transform(gpus, std::back_inserter(sizes), in_units);
    return "GPUs of " + listed(sizes, 4);
}

std::unexpected<Failure> wrong(Fault fault, std::uint64_t expected, std::uint64_t got, std::string detail) {
    return std::unexpected(Failure{.fault = fault, .detail = std::move(detail), .expected = expected, .got = got});
}

Outcome cache_is_exact(const Subject& subject, const Case& example, const Terms& terms) {
    const Reply reply = TRY(subject.reply_on(example, terms.quantity));
    if (!reply.count) return refused_wrongly(reply);
    return count_is_near(allowed_cache_for(example), *reply.count, terms);
}

Outcome need_is_within_bounds(const Subject& subject, const Case& example, const Terms& terms) {
    const Reply reply = TRY(subject.reply_on(example, terms.quantity));
    if (!reply.count) return refused_wrongly(reply);
    const Bounds bounds(example, terms.can);
    const std::uint64_t got = *reply.count;
    if (got < bounds.least()) {
        return wrong(
            Fault::undercount, bounds.least(), got,
            fmt::format("{} {}, but it gave {}", bounds.least_in_words(), in_units(bounds.least()), grouped(got)));
    }
    if (got <= bounds.most()) return bounds.held();
    return wrong(Fault::overcount, bounds.enough(), got,
                 fmt::format("the whole need is {}, but it gave {}", in_units(bounds.enough()), grouped(got)));
}

std::expected<bool, Failure> verdict_in(const Reply& reply) {
    if (!reply.count) return refused_wrongly(reply);
    if (*reply.count > 1)
        return fail(Fault::crash, "it gave {}, where 1 means that it fits and 0 that it does not", *reply.count);
    return *reply.count == 1;
}

std::expected<bool, Failure> admits(const Subject& subject, const Case& example, const Gpus& gpus) {
    return verdict_in(TRY(subject.reply_on(example, quantity_named("fits"), gpus)));
}

// Empty unless the case has a user's own, and so many as the estimator is asked about.
Gpus own_gpus_of(const Case& example) {
    const cases::Serving& serving = example.serving.value();
    return serving.device_memory.size() == serving.gpus ? serving.device_memory : Gpus();
}

Outcome admits_nothing_too_large(const Subject& subject, const Case& example, const Terms& terms) {
    const Bounds bounds(example, terms.can);
    const auto is_short = [&bounds](const Gpus& gpus) {
        return std::reduce(gpus.begin(), gpus.end()) < bounds.least();
    };
    std::vector<Gpus> machines{bounds.too_small()};
    if (const Gpus own = own_gpus_of(example); !own.empty() && is_short(own)) machines.insert(machines.begin(), own);
    for (const Gpus& gpus : machines) {
        const Reply reply = TRY(subject.reply_on(example, terms.quantity, gpus));
        if (!reply.count || !TRY(verdict_in(reply))) continue;  // A refusal admits nothing.
        return wrong(
            Fault::false_admission, 0, 1,
            fmt::format("it says that the model fits on {}, but {} {}{}", in_words(gpus), bounds.least_in_words(),
                        in_units(bounds.least()), is_short(gpus) ? "" : ", which cannot be divided so"));
    }
    return bounds.held();
}

Outcome denies_nothing_with_room(const Subject& subject, const Case& example, const Terms& terms) {
    const Bounds bounds(example, terms.can);
    std::vector<Gpus> machines{bounds.ample()};
    if (const Gpus own = own_gpus_of(example); !own.empty() && std::ranges::min(own) >= bounds.most())
        machines.insert(machines.begin(), own);
    for (const Gpus& gpus : machines) {
        if (TRY(admits(subject, example, gpus))) continue;
        return wrong(Fault::false_denial, 1, 0,
                     fmt::format("it says that the model does not fit on {}, but {} would do", in_words(gpus),
                                 in_words(bounds.sufficient())));
    }
    return {};
}

struct Lighter {
    std::string_view change;
    Case example;
};

// Only those that the reference finds no heavier in any way.
std::vector<Lighter> lighter_than(const Case& example, const Terms& terms) {
    std::vector<Lighter> all{{"half the context", example}};
    cases::CacheRequest& asked = *all.front().example.request.cache;
    const std::uint64_t step = 256 * asked.parallel;
    asked.context = std::max(asked.context / 2 / step, std::uint64_t{1}) * step;
    if (example.body() != nullptr && !terms.can.needs_published_models) {
        Case& smaller = all.emplace_back("a narrower feed-forward network or fewer experts", example).example;
        std::uint64_t& width = smaller.decoder->body->feed_forward;
        width = std::min(width, (width + 511) / 512 * 256);
        if (auto* gguf = std::get_if<cases::GgufModel>(&smaller.model)) gguf->geometry.experts /= 2;
        cases::fit_to_its_outline(smaller);
        cases::keep_its_name_true(smaller, example);
    }
    const Needs whole = served_needs_of(example).value();
    std::erase_if(all, [&](const Lighter& each) {
        if (each.example == example || !cases::check_validity(each.example)) return true;
        const Result<Needs> needs = served_needs_of(each.example);
        return !needs || needs->weights > whole.weights || needs->cache > whole.cache ||
               needs->on_busiest_gpu > whole.on_busiest_gpu;
    });
    return all;
}

// The GPUs are alike, since on unlike ones more memory can move layers to a card that has no room for them.
Outcome is_monotone(const Subject& subject, const Case& example, const Terms& terms) {
    const Bounds bounds(example, terms.can);
    const std::uint64_t enough = bounds.enough();
    const std::uint64_t vast = std::max(std::bit_ceil(4 * bounds.most()), (1024_GiB).count());
    Gpus ladder{(bounds.least() / example.serving->gpus) + 1, enough, enough + (enough / 2), bounds.most(), vast};
    std::ranges::sort(ladder);

    std::optional<Gpus> admitted;
    for (const std::uint64_t bytes : ladder) {
        const Gpus gpus = bounds.each_with(bytes);
        const bool fits = TRY(admits(subject, example, gpus));
        if (admitted && !fits) {
            return fail(Fault::not_monotone, "it says that the model fits on {}, but not on {}", in_words(*admitted),
                        in_words(gpus));
        }
        if (fits && !admitted) admitted = gpus;
    }
    if (!admitted) return {};
    for (const auto& [change, lighter] : lighter_than(example, terms)) {
        if (TRY(admits(subject, lighter, *admitted))) continue;
        return fail(Fault::not_monotone, "it says that the model fits on {}, but not with {}", in_words(*admitted),
                    change);
    }
    return {};
}

Outcome finishes_on(Gpus gpus, Bytes margin, const Subject& subject, const Case& example, const Terms& terms) {
    // On a smaller card CUDA's own share is more than vLLM leaves free by default, so it would not even start.
    const Bytes least = terms.can.serving.engine == "vllm" ? 8_GiB : 0_B;
    for (std::uint64_t& bytes : gpus)
        bytes = std::max(least.count(), (bytes + margin.count()) / (1_MiB).count() * (1_MiB).count());
    const Reply reply = TRY(subject.reply_on(example, terms.quantity, gpus));
    if (!reply.count) return fail(Fault::no_answer, "{}", reply.refusal);
    if (*reply.count == 1) return {};
    return wrong(Fault::false_admission, 0, 1,
                 fmt::format("it accepted the model on {}, but {}", in_words(gpus), reply.ending));
}

// The GPUs have a usual margin beside a shortage, so that the engine has something to give up and something to choose.
Outcome finishes_what_it_accepts(const Subject& subject, const Case& example, const Terms& terms) {
    // A buffer that grows with the prompt outgrows an engine's margin only in a long context, which needs room.
    const bool can_grow = example.decoder && example.decoder->trained_context > 4 * example.request.cache->context;
    return finishes_on(Bounds(example, terms.can).too_small(), can_grow ? 10_GiB : 1536_MiB, subject, example, terms);
}

// No setting makes room for all the weights. The margin is for what CUDA takes.
Outcome gives_way(const Subject& subject, const Case& example, const Terms& terms) {
    const std::uint64_t half = served_needs_of(example).value().weights.count() / 2;
    return finishes_on(Gpus(example.serving->gpus, half / example.serving->gpus), 1_GiB, subject, example, terms);
}

// An engine that cannot load a model gives no answer, and a rehearsal is too slow to waste.
cases::Claims what_any_engine_loads() {
    cases::Claims claims;
    for (const char* name : {"llama", "qwen2", "qwen3", "qwen3moe", "gemma2", "gemma3", "phi3", "gpt-oss", "deepseek2",
                             "llama4", "olmo2", "olmoe", "starcoder2"})
        std::ignore = claims.add(name);
    return claims;
}

Recipe served_recipe_for(const Terms& terms) {
    using enum Feature;
    Recipe recipe{.formats = {terms.format},
                  .size = Recipe::Size::writable,
                  .cache = Recipe::Cache::any,
                  .whole = Recipe::Whole::only,
                  .claims = terms.can.claims,
                  .layout = cases::Layout::uniform,
                  .excluded = terms.can.without & ~traits_from({whole_model, cache, several_gpus}),
                  .manifests = Recipe::Manifests::with_an_answer,
                  .serving = terms.can.serving,
                  .is_rehearsed = terms.can.rehearsed_peak || terms.quantity.name == rehearsal.name};
    recipe.excluded |= traits_from(
        {on_disk, draft_model, stated_cache, trained_context, remote_code, missing_cache_key, odd_cache_type});
    const WorkloadRules rules = workload_rules_of(terms.can.serving.engine);
    recipe.excluded |= traits_beyond(rules.settings);
    if (!terms.quantity.needs_gpus) recipe.excluded |= traits_from({host_layers, host_experts, with_projector});
    if (terms.format != format_loaded_by(terms.can.serving.engine)) recipe.excluded |= traits_from({mtp_drafts});
    if (terms.quantity.name == rehearsal.name && !recipe.claims.are_stated()) recipe.claims = what_any_engine_loads();
    recipe.reaches_extremes = !recipe.is_rehearsed;
    recipe.takes_judged_only = !recipe.is_rehearsed;
    if (!recipe.is_rehearsed) recipe.published = Recipe::Published::among_others;
    if (terms.can.needs_published_models) recipe.published = Recipe::Published::only;
    for (const auto& [name, spelling] : rules.cache_types) {
        if (!name.ends_with("F16") && name != "F32") recipe.cache_types.emplace_back(name);
    }
    recipe.can_be_served = [needs_gpus = terms.quantity.needs_gpus](const Case& example) {
        return needs_gpus ? served_needs_of(example).has_value() : served_caches_of(example).has_value();
    };
    return recipe;
}

// An architecture forces many features on a case, and --devices its GPUs. The shrinker cannot take them out.
cases::Traits incidental_to(const Quantity& quantity) {
    using enum Feature;
    cases::Traits traits =
        cases::traits_of_any_whole_model() | traits_from({tokenizer, several_tensors, several_layers, unaligned_payload,
                                                          leading_dense, interleaved_dense, ungated, several_gpus});
    if (quantity.needs_gpus) return traits;
    return traits | traits_from({tied_output, several_experts, stored_experts, fused, transposed, short_expert_names});
}

}  // namespace

Allowed allowed_cache_for(const Case& example) {
    const std::vector<Bytes> sizes = served_caches_of(example).value();
    Allowed allowed{.count = sizes.front().count()};
    for (const Bytes other : sizes | std::views::drop(1)) allowed.other_counts.push_back(other.count());
    return allowed;
}

std::vector<Law> serving_laws(const Terms& terms) {
    using enum Feature;
    const cases::Traits shortages = traits_from(
        {half_the_cache, half_the_need, under_a_reserve, no_memory, small_card, stranded_memory, uneven_cards});
    const std::string group = fmt::format("{}.{}", name_of(terms.format), terms.quantity.name);
    std::vector<Law> laws;
    const auto add = [&](std::string_view name, const char* statement, auto check, const cases::Traits& left_out) {
        laws.push_back({.name = fmt::format("{}.{}", group, name),
                        .statement = statement,
                        .recipe = served_recipe_for(terms),
                        .check = [check, terms](const Subject& subject,
                                                const Case& example) { return check(subject, example, terms); },
                        .group = group,
                        .incidental = incidental_to(terms.quantity)});
        laws.back().recipe.excluded |= left_out;
        laws.back().has_an_opening = !laws.back().recipe.is_rehearsed;
    };
    if (terms.quantity.name == "cache_bytes") {
        add("exact", "a whole model gets the cache that the engine allocates", cache_is_exact, shortages);
        laws.back().broken_by = {"no_recurrent_state", Fault::undercount};
    } else if (terms.quantity.name == "device_bytes") {
        add("within_bounds", "the count covers what the launch surely takes, and is not far over the whole need",
            need_is_within_bounds, shortages);
    } else if (terms.quantity.name == "fits") {
        add("no_false_admission", "it says no where the launch surely cannot be placed", admits_nothing_too_large, {});
        add("no_false_denial", "it says yes where there is ample room", denies_nothing_with_room,
            shortages & ~traits_from({uneven_cards}));
        add("monotone", "more memory, a shorter context or a smaller model never turns yes into no", is_monotone,
            shortages);
        // The other two have these, at a fifth of the cost.
        laws.back().recipe.reaches_extremes = laws.back().has_an_opening = false;
    } else {
        add("finishes", "a launch that the engine accepts does not run out of memory", finishes_what_it_accepts,
            traits_from({under_a_reserve, no_memory, half_the_need}));
        add("gives_way", "where its weights do not fit, the engine offloads or declines", gives_way, shortages);
    }
    return laws;
}

}  // namespace loadproof::laws
