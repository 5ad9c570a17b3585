#include <algorithm>

#include "core/text.hpp"
#include "laws/compare.hpp"
#include "oracle/true_cache.hpp"
#include "oracle/true_plan.hpp"

namespace loadproof::laws {
namespace {

// A launched case, for the truth to say which neighbours of it fit.
class Neighbourhood {
public:
    explicit Neighbourhood(const Trial& trial)
        : example_(trial.example()), weights_(cases::true_estimate(example_, trial.image()).count("weight_bytes")) {}

    [[nodiscard]] bool fits(const cases::CacheRequest& asked, const cases::Launch& launch) const {
        Case neighbour = example_;
        neighbour.request.cache = asked;
        if (!cases::true_cache(neighbour).refusal.empty()) return false;
        const auto plan = cases::true_plan(neighbour, launch, weights_);
        return plan && plan->verdict == "fits";
    }

private:
    Case example_;
    std::optional<std::uint64_t> weights_;
};

Case with_a_plan(Case example) {
    if (cases::true_banks_status(example) == "unsized") example.launch->experts = cases::Experts::device;
    if (example.request.cache->context == 0) example.request.cache->context = example.decoder->trained_context;
    return example;
}

Outcome grows_as_far_as_fits(const Subject& subject, const Case& smallest, Grow grow) {
    const Trial trial(subject.parts.value(), smallest);
    const Estimate estimate = TRY(answered(trial.estimate()));
    const BankPlan start = TRY(answered(trial.plan(estimate, *smallest.launch)));
    BankLaunch launch = bank_launch_for(*smallest.launch);
    launch.grow = grow;
    const BankPlan plan = TRY(answered(subject.parts->plan(estimate, machine_for(*smallest.launch), launch)));
    if (plan.verdict != start.verdict || plan.placement.has_host_banks != start.placement.has_host_banks)
        return fail(Fault::violation, "growing changed the verdict, or moved the experts");

    cases::CacheRequest asked = *smallest.request.cache;
    const std::uint64_t step = asked.context;
    const std::uint64_t most = grow == Grow::parallel ? 256 * step : smallest.decoder->trained_context * asked.parallel;
    const CacheSettings& chosen = plan.placement.cache->settings.value();
    asked.context = chosen.context;
    if (grow == Grow::parallel) asked.parallel = chosen.context / step;
    if (chosen.context % step != 0 || chosen.parallel != asked.parallel || chosen.context > std::max(most, step))
        return fail(Fault::violation, "{} tokens in {} sequences is not among the choices", chosen.context,
                    chosen.parallel);
    if (plan.verdict != Verdict::fits)
        return compare_count("the context of a launch that is not admitted", step, chosen.context);

    cases::Launch fixed = *smallest.launch;
    fixed.experts = plan.placement.has_host_banks ? cases::Experts::host : cases::Experts::device;
    const Neighbourhood truth(trial);
    if (!truth.fits(asked, fixed))
        return fail(Fault::undercount, "the {} tokens that it chose do not fit", asked.context);
    asked.context += step;
    if (grow == Grow::parallel) ++asked.parallel;
    if (asked.context <= most && truth.fits(asked, fixed))
        return fail(Fault::overcount, "it chose {} tokens, but {} fit", chosen.context, asked.context);

    cases::Launch offloaded = *smallest.launch;
    offloaded.experts = cases::Experts::host;
    const bool moving_gives_more =
        asked.context <= most && !plan.placement.has_host_banks && truth.fits(asked, offloaded);
    const auto says_so = [](const std::string& line) {
        return line.contains("would fit with the experts in host banks");
    };
    if (std::ranges::any_of(plan.advice, says_so) == moving_gives_more) return {};
    return fail(Fault::violation, "moving the experts gives {}, and it did not say so",
                moving_gives_more ? "more" : "no more");
}

Outcome largest_context(const Subject& subject, const Case& example) {
    Case smallest = with_a_plan(example);
    smallest.request.cache->context = 256;
    return grows_as_far_as_fits(subject, smallest, Grow::context);
}

Outcome most_sequences_that_fit(const Subject& subject, const Case& example) {
    Case smallest = with_a_plan(example);
    cases::CacheRequest& asked = *smallest.request.cache;
    asked.context = std::max<std::uint64_t>(asked.context / std::exchange(asked.parallel, 1), 1);
    return grows_as_far_as_fits(subject, smallest, Grow::parallel);
}

std::vector<std::string> true_remedies(const Trial& trial, const BankPlan& plan) {
    const Neighbourhood truth(trial);
    const cases::CacheRequest& denied = *trial.example().request.cache;
    cases::Launch launch = *trial.example().launch;
    std::vector<std::string> remedies;

    cases::CacheRequest shorter = denied;
    shorter.context = 0;
    for (std::uint64_t stride = 1U << 22U; stride >= 256; stride /= 2) {
        shorter.context += stride;
        if (shorter.context >= denied.context || !truth.fits(shorter, launch)) shorter.context -= stride;
    }
    if (shorter.context > 0) remedies.push_back(fmt::format("--context {}", shorter.context));

    cases::CacheRequest quantised = denied;
    std::string flags;
    for (const auto& [letter, type] : {std::pair('k', &quantised.type_k), {'v', &quantised.type_v}}) {
        if (type->contains('Q')) continue;
        *type = "Q8_0";
        flags += fmt::format(" --cache-type-{} q8_0", letter);
    }
    if (truth.fits(quantised, launch)) remedies.emplace_back(trimmed(flags));

    launch.experts = cases::Experts::host;
    if (!plan.placement.has_host_banks && truth.fits(denied, launch)) remedies.emplace_back("--experts host");
    return remedies;
}

// Any budget that fits will do.
Outcome fits_with_pin_budget(const Trial& trial, std::string_view flags) {
    cases::Launch launch = *trial.example().launch;
    launch.pin_budget = parse_digits(flags.substr(flags.rfind(' ') + 1));
    if (launch.pin_budget && Neighbourhood(trial).fits(*trial.example().request.cache, launch)) return {};
    return fail(Fault::violation, "it offered {}, which does not fit", flags);
}

Outcome remedies_are_true(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), with_a_plan(example));
    const BankPlan plan = TRY(answered(trial.plan(TRY(answered(trial.estimate())), *trial.example().launch)));
    std::vector<std::string> offered;
    for (const Remedy& remedy : plan.remedies) {
        if (remedy.change == "smaller_pin_budget") {
            TRY(fits_with_pin_budget(trial, remedy.flags));
        } else {
            offered.push_back(remedy.flags);
        }
    }
    const auto due = plan.verdict == Verdict::does_not_fit ? true_remedies(trial, plan) : std::vector<std::string>();
    if (offered == due) return {};
    return fail(Fault::violation, "it offered [{}], but what fits is [{}]", listed(offered), listed(due));
}

}  // namespace

std::vector<Law> cache_laws() {
    using enum cases::Format;
    const Recipe launched{.formats = {gguf, gguf, gguf, safetensors},
                          .has_launch = true,
                          .cache = Recipe::Cache::sized,
                          .excluded = cases::traits_from({cases::Feature::stated_cache})};
    std::vector<Law> laws{
        {"cache.exact",
         "a GGUF's KV cache and recurrent state are exact, or refused where llama.cpp would not start",
         {.formats = {gguf}, .cache = Recipe::Cache::any},
         estimate_is_true,
         {"no_recurrent_state", Fault::undercount}},
        {"cache.from_config",
         "a config.json gives the cache of the GGUF that it would become",
         {.formats = {safetensors}, .cache = Recipe::Cache::any},
         estimate_is_true,
         {"ignores_the_window", Fault::overcount}},
        {"cache.largest_context",
         "the largest context fits where the experts are, the next does not, and it says if moving them helps",
         launched,
         largest_context,
         {"grows_into_the_reserve", Fault::undercount}},
        {"cache.most_sequences",
         "the most sequences fit, and one more does not",
         launched,
         most_sequences_that_fit,
         {"grows_into_the_reserve", Fault::undercount}},
        {"cache.remedies",
         "a denial offers just those changes that would fit",
         launched,
         remedies_are_true,
         {"hopeful_advice", Fault::violation}},
    };
    laws[0].engine = laws[1].engine = "llama.cpp";
    return laws;
}

}  // namespace loadproof::laws
