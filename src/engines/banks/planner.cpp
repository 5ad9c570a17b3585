#include "engines/banks/planner.hpp"

#include <fmt/core.h>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/banks/footprint.hpp"
#include "formats/element_types.hpp"
#include "plan/advice.hpp"
#include "plan/search.hpp"

namespace loadproof {
namespace {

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

// A copy with one thing changed plans the neighbouring launch.
struct Planner {
    const Estimate& model;
    const Machine& machine;
    BankLaunch launch;
    Bytes ngram_table = ngram_table_of(model);

    [[nodiscard]] Result<BankPlan> admitted(Placement placement) const {
        placement.ngram_table = ngram_table;
        BankPlan plan{TRY(admit(TRY(footprint_of(model, placement, machine)), machine, launch.reserves))};
        plan.placement = std::move(placement);
        if (!model.banks) return plan;
        for (const BankLayer& layer : model.banks->layers) {
            if (!plan.placement.pins(layer)) continue;
            plan.pinned_bytes = (plan.pinned_bytes + layer.bytes).bytes().value();  // A part of the banks' total.
            plan.registrations += layer.banks.size();
        }
        return plan;
    }

    // Chooses where the experts go beside this cache.
    [[nodiscard]] Result<BankPlan> placed(const std::optional<Cache>& cache) const {
        const bool is_automatic = launch.experts == Experts::automatic;
        const bool wants_host_banks = launch.experts == Experts::host || (is_automatic && launch.reserves.pin_budget);
        if (wants_host_banks && model.banks_status == BanksStatus::unsized) {
            return refuse(Code::unsupported, model.files.front().path,
                          "host banks were asked for, but this model's banks are unsized; --experts device needs none");
        }
        if (!wants_host_banks || !model.banks) {
            BankPlan resident = TRY(admitted({.has_device = machine.has_device(), .cache = cache}));
            // In one shared pool, moving the experts frees nothing.
            const bool moving_helps = !machine.is_unified && resident.pool_for(bank_device).shortfall() > 0_B;
            if (!is_automatic || !model.banks || !moving_helps) return resident;
        }
        Placement offloaded = TRY(place_in_host_banks(*model.banks, machine, launch));
        offloaded.cache = cache;
        return admitted(std::move(offloaded));
    }

    // The plan that was asked for. Growing leaves the experts where they are.
    [[nodiscard]] Result<BankPlan> placed_and_grown() const {
        BankPlan smallest = TRY(placed(model.cache));
        if (launch.grow == Grow::nothing) return smallest;
        if (!is_the_smallest(model.cache, launch.grow)) {
            return refuse_and_advise(Code::unsupported, "", "a launch grows only from its smallest cache",
                                     "Estimate a context of 256, or one sequence.");
        }
        const CacheSettings& start = model.cache->settings.value();
        const bool adds_sequences = launch.grow == Grow::parallel;
        const std::uint64_t step = adds_sequences ? start.context : context_step;
        const std::uint64_t most =
            adds_sequences ? most_sequences : TRY(model.cache_rule->trained_context) * start.parallel / step;

        auto largest = last_that_fits(most, [&](std::uint64_t steps) -> Result<BankPlan> {
            CacheSettings settings = start;
            settings.context = steps * step;
            if (adds_sequences) settings.parallel = steps;
            Placement placement = smallest.placement;
            placement.cache = TRY(model.cache_rule->size(settings));
            return admitted(std::move(placement));
        });
        return largest ? std::move(*largest) : std::move(smallest);
    }

    [[nodiscard]] Planner with_host_banks() const {
        Planner offloading = *this;
        offloading.launch.experts = Experts::host;
        return offloading;
    }
};

void add_smaller_caches(std::vector<Remedy>& remedies, const CacheSettings& denied, const Planner& planner) {
    const auto plan_with = [&planner](const CacheSettings& settings) -> Result<BankPlan> {
        return planner.placed(TRY(planner.model.cache_rule->size(settings)));
    };
    const auto shorter = last_that_fits((denied.context - 1) / context_step, [&](std::uint64_t steps) {
        CacheSettings settings = denied;
        settings.context = steps * context_step;
        return plan_with(settings);
    });
    if (shorter) {
        const std::uint64_t context = shorter->placement.cache->settings->context;
        remedies.push_back({.change = "shorter_context",
                            .flags = planner.launch.advises_by_sequence
                                         ? fmt::format("--sequence-context {}", context / denied.parallel)
                                         : fmt::format("--context {}", context)});
    }

    CacheSettings quantised = denied;
    const std::vector<std::string> flags = quantise(quantised);
    if (!flags.empty() && is_admitted(plan_with(quantised)))
        remedies.push_back({.change = "quantised_cache", .flags = separated(flags, " ")});
}

// Pageable layers cost the host nothing beyond their bytes, so a plan that only pinning sinks can pin less.
std::optional<Bytes> affordable_pin_budget(const BankPlan& denied) {
    const Pool& pinned = denied.pool_for(pinned_memory);
    const std::optional<Bytes> by_the_system = pinned.shortfall() > 0_B ? pinned.room.bytes : std::nullopt;
    const Pool& host = denied.pool_for(pageable_memory);
    if (host.beyond_reserve == 0_B || host.shortfall() == 0_B) return by_the_system;
    const Bytes overhead = denied.pinning_overhead.minus_or_zero(host.shortfall());
    const Bytes by_the_host = (overhead * pinned_bytes_per_overhead_byte).bytes().value();  // Less than is pinned.
    return std::min(by_the_host, by_the_system.value_or(by_the_host));
}

void add_less_pinning(std::vector<Remedy>& remedies, const BankPlan& denied, Planner planner) {
    const std::optional<Bytes> budget = planner.launch.reserves.pin_budget = affordable_pin_budget(denied);
    if (!budget) return;
    if (is_admitted(planner.placed(denied.placement.cache)))
        remedies.push_back({.change = "smaller_pin_budget", .flags = fmt::format("--pin-budget {}", budget->count())});
}

// Each change that would fit by itself.
std::vector<Remedy> remedies_for(const BankPlan& denied, const Planner& planner) {
    std::vector<Remedy> remedies;
    const std::optional<Cache>& cache = denied.placement.cache;
    if (cache && cache->settings) add_smaller_caches(remedies, *cache->settings, planner);
    if (!denied.placement.has_host_banks && is_admitted(planner.with_host_banks().placed(cache)))
        remedies.push_back({.change = "experts_on_host", .flags = "--experts host"});
    add_less_pinning(remedies, denied, planner);
    return remedies;
}

void suggest_moving_the_experts(Advice& advice, const BankPlan& plan, const Planner& planner) {
    const Grow grow = planner.launch.grow;
    if (grow == Grow::nothing || !planner.model.banks) return;
    const Result<BankPlan> other = planner.with_host_banks().placed_and_grown();
    if (!is_admitted(other)) return;
    const CacheSettings& larger = other->placement.cache->settings.value();
    if (larger.context <= plan.placement.cache->settings->context) return;
    advice.push_back(
        fmt::format("{} would fit with the experts in host banks: --experts host",
                    grow == Grow::parallel ? counted(larger.parallel, "sequence") : counted(larger.context, "token")));
}

// The loader can also map the table, and then needs only the rows in use.
void spare_a_denial_for_the_table(BankPlan& plan) {
    const Bytes table = plan.placement.ngram_table;
    const auto is_short_without_it = [table](const Pool& pool) {
        return pool.shortfall() > (pool.place == pageable_memory || pool.place == committed_memory ? table : 0_B);
    };
    if (plan.verdict != Verdict::does_not_fit || std::ranges::any_of(plan.pools, is_short_without_it)) return;
    plan.verdict = Verdict::undecided;
    plan.leave_open(fmt::format("the host has no room for the n-gram table of {}, so that must be read from its file",
                                in_binary_units(table)));
}

void name_unused_flags(Advice& advice, const Estimate& model, const BankLaunch& launch) {
    std::vector<std::string> unused;
    if (launch.experts == Experts::host) unused.emplace_back("--experts host");
    if (launch.reserves.pin_budget) unused.emplace_back("--pin-budget");
    if (launch.slots) unused.emplace_back("--slots");
    if (launch.staging_slots > 0) unused.emplace_back("--staging-slots");
    if (unused.empty()) return;
    const bool is_dense = model.banks_status == BanksStatus::dense;
    advice.push_back(fmt::format("{}, so nothing is changed by {}",
                                 is_dense ? "the model has no experts" : "the experts are not in host banks",
                                 listed(unused)));
}

}  // namespace

Result<BankPlan> plan_launch(const Estimate& model, const Machine& machine, const BankLaunch& launch) {
    const Planner planner{.model = model, .machine = machine, .launch = launch};
    BankPlan plan = TRY(planner.placed_and_grown());
    spare_a_denial_for_the_table(plan);
    if (plan.verdict == Verdict::does_not_fit) plan.remedies = remedies_for(plan, planner);

    Advice own_advice;
    if (!plan.placement.has_host_banks) {
        if (plan.verdict == Verdict::fits) suggest_moving_the_experts(own_advice, plan, planner);
        name_unused_flags(own_advice, model, launch);
    }
    plan.advice = advice_on(plan, machine, launch.reserves, own_advice);
    mind_the_address_limit(plan, machine);
    raise_doubts(plan, model.warnings, launch.accepted);
    return plan;
}

}  // namespace loadproof
