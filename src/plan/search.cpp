#include "plan/search.hpp"

#include <functional>

#include "formats/element_types.hpp"
#include "plan/admission.hpp"

namespace loadproof {
namespace {

// What cannot even be sized does not fit.
bool is_admitted(const Result<Plan>& plan) { return plan && plan->verdict == Verdict::fits; }

// The plan of the most steps from 1 to `most` that fits, if any does. A cache never shrinks as it is given more.
std::optional<Plan> last_that_fits(std::uint64_t most, const std::function<Result<Plan>(std::uint64_t)>& plan_of) {
    std::optional<Plan> best;
    for (std::uint64_t least = 1; least <= most;) {
        const std::uint64_t middle = least + ((most - least) / 2);
        if (Result<Plan> plan = plan_of(middle); is_admitted(plan)) {
            best = std::move(*plan);
            least = middle + 1;
        } else {
            most = middle - 1;
        }
    }
    return best;
}

// From any other, the answer could be less than the caller asked for, and still say that it fits.
bool is_the_smallest(const std::optional<Cache>& cache, Grow grow) {
    if (!cache || !cache->settings) return false;
    return grow == Grow::parallel ? cache->settings->parallel == 1 : cache->settings->context == context_step;
}

// Empty where the type is no wider than q8_0 already.
std::string narrowing(std::string_view flag, std::string& type) {
    if (ggml_type(type)->block_elements > 1) return "";
    type = "q8_0";
    return fmt::format(" {} q8_0", flag);
}

void add_smaller_caches(std::vector<Remedy>& remedies, const CacheSettings& denied, const Estimate& estimate,
                        const Machine& machine, const PlanOptions& options) {
    const auto plan_with = [&](const CacheSettings& settings) -> Result<Plan> {
        return place_and_admit(estimate, TRY(size_cache(estimate.cache_shapes, settings)), machine, options);
    };
    const auto shorter = last_that_fits((denied.context - 1) / context_step, [&](std::uint64_t steps) {
        CacheSettings settings = denied;
        settings.context = steps * context_step;
        return plan_with(settings);
    });
    if (shorter) {
        const std::uint64_t context = shorter->placement.cache->settings->context;
        remedies.push_back({.change = "shorter_context",
                            .flags = options.advises_by_sequence
                                         ? fmt::format("--sequence-context {}", context / denied.parallel)
                                         : fmt::format("--context {}", context)});
    }

    CacheSettings quantised = denied;
    std::string flags = narrowing("--cache-type-k", quantised.key_type);
    flags += narrowing("--cache-type-v", quantised.value_type);
    if (is_admitted(plan_with(quantised))) remedies.push_back({.change = "quantised_cache", .flags = flags.substr(1)});
}

}  // namespace

Result<Plan> grown(Plan smallest, const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
    if (!is_the_smallest(smallest.placement.cache, options.grow)) {
        return refuse_and_advise(Code::unsupported, "", "a launch grows only from its smallest cache",
                                 "Estimate a context of 256, or one sequence.");
    }
    const CacheSettings start = smallest.placement.cache->settings.value();
    const bool adds_sequences = options.grow == Grow::parallel;
    const std::uint64_t step = adds_sequences ? start.context : context_step;
    const std::uint64_t most = adds_sequences
                                   ? most_sequences
                                   : TRY(trained_context_of(estimate.cache_shapes.front())) * start.parallel / step;

    auto largest = last_that_fits(most, [&](std::uint64_t steps) -> Result<Plan> {
        CacheSettings settings = start;
        settings.context = steps * step;
        if (adds_sequences) settings.parallel = steps;
        Placement placement = smallest.placement;
        placement.cache = TRY(size_cache(estimate.cache_shapes, settings));
        return admit(estimate, std::move(placement), machine, options);
    });
    return largest ? std::move(*largest) : std::move(smallest);
}

std::vector<Remedy> remedies_for(const Plan& denied, const Estimate& estimate, const Machine& machine,
                                 const PlanOptions& options) {
    std::vector<Remedy> remedies;
    const std::optional<Cache>& cache = denied.placement.cache;
    if (cache && cache->settings) add_smaller_caches(remedies, *cache->settings, estimate, machine, options);

    PlanOptions offloading = options;
    offloading.experts = Experts::host;
    if (!denied.placement.has_host_banks && is_admitted(place_and_admit(estimate, cache, machine, offloading)))
        remedies.push_back({.change = "experts_on_host", .flags = "--experts host"});
    return remedies;
}

}  // namespace loadproof
