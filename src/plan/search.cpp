#include "plan/search.hpp"

#include <functional>

#include <fmt/ranges.h>

#include "formats/element_types.hpp"
#include "plan/admission.hpp"
#include "plan/allocations.hpp"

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

// Gives the flags that say so, which are none where both types are no wider than q8_0 already.
std::vector<std::string> quantise(CacheSettings& settings) {
    std::vector<std::string> flags;
    for (const auto& [letter, type] : {std::pair('k', &settings.key_type), {'v', &settings.value_type}}) {
        if (ggml_type(*type)->block_elements > 1) continue;
        *type = "q8_0";
        flags.push_back(fmt::format("--cache-type-{} q8_0", letter));
    }
    return flags;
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
    const std::vector<std::string> flags = quantise(quantised);
    if (!flags.empty() && is_admitted(plan_with(quantised)))
        remedies.push_back({.change = "quantised_cache", .flags = fmt::to_string(fmt::join(flags, " "))});
}

// Pageable layers cost the host nothing beyond their bytes, so a plan that only pinning's overhead sinks can pin less.
void add_less_pinning(std::vector<Remedy>& remedies, const Plan& denied, const Estimate& estimate,
                      const Machine& machine, PlanOptions options) {
    for (const Pool& pool : denied.pools) {
        if (pool.beyond_reserve == 0_B || pool.shortfall() == 0_B) continue;
        const Bytes affordable_overhead = denied.pinning_overhead.minus_or_zero(pool.shortfall());
        options.pin_budget = (affordable_overhead * pinned_bytes_per_overhead_byte).bytes();
        if (!is_admitted(place_and_admit(estimate, denied.placement.cache, machine, options))) continue;
        remedies.push_back({.change = "smaller_pin_budget",
                            .flags = fmt::format("--pin-budget {}", options.pin_budget.value_or(0_B).count())});
    }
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

std::optional<CacheSettings> grown_with_host_banks(const Plan& plan, const Estimate& estimate, const Machine& machine,
                                                   const PlanOptions& options) {
    if (options.grow == Grow::nothing || !estimate.banks || plan.placement.has_host_banks) return std::nullopt;
    PlanOptions offloading = options;
    offloading.experts = Experts::host;
    Result<Plan> other = place_and_admit(estimate, estimate.cache, machine, offloading);
    if (other) other = grown(std::move(*other), estimate, machine, offloading);
    if (!is_admitted(other)) return std::nullopt;

    const CacheSettings& larger = other->placement.cache->settings.value();
    return larger.context > plan.placement.cache->settings->context ? std::optional(larger) : std::nullopt;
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
    add_less_pinning(remedies, denied, estimate, machine, options);
    return remedies;
}

}  // namespace loadproof
