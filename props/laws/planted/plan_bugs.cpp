#include <algorithm>

#include "laws/planted/planted.hpp"

namespace loadproof::laws {
namespace {

// The reference planner, on inputs that `edit(estimate, machine, options)` has changed.
template <class Edit>
Subject planning_with(Edit edit) {
    return {.plan = [edit](const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
        auto inputs = std::tuple(estimate, machine, options);
        std::apply(edit, inputs);
        return std::apply(plan_launch, inputs);
    }};
}

template <class Edit>
Subject editing_plans(Edit edit) {
    return {.plan = [edit](const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
        Result<Plan> plan = plan_launch(estimate, machine, options);
        if (plan) edit(*plan);
        return plan;
    }};
}

void drop_stride_padding(Estimate& estimate, Machine& /*machine*/, PlanOptions& /*options*/) {
    if (!estimate.banks) return;
    for (BankLayer& layer : estimate.banks->layers) {
        layer.bytes = 0_B;
        for (Bank& bank : layer.banks) {
            bank.bytes = unchecked(bank.payload.count() * estimate.banks->experts);
            layer.bytes = unchecked(layer.bytes.count() + bank.bytes.count());
        }
    }
}

Result<Plan> plan_without_slots(const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
    PlanOptions uncharged = options;
    uncharged.slots = 0;
    Plan plan = TRY(plan_launch(estimate, machine, uncharged));
    if (plan.placement.has_host_banks) plan.placement.slots = options.slots.value_or(estimate.banks->experts);
    return plan;
}

// Changes each pool, and then judges the pools again.
Subject editing_pools(void (*edit)(Pool&, const Plan&)) {
    return editing_plans([edit](Plan& plan) {
        plan.verdict = Verdict::fits;
        for (Pool& pool : plan.pools) {
            edit(pool, plan);
            plan.verdict = std::max(plan.verdict, pool.verdict());
        }
    });
}

void forget_page_tables(Pool& pool, const Plan& plan) {
    if (pool.name != "device" || plan.allocations.back().name != "page_tables") return;
    pool.need = pool.need.minus_or_zero(plan.allocations.back().charged_bytes);
}

void page_out_from_the_front(Plan& plan) {
    std::vector<std::uint64_t>& pinned = plan.placement.pinned_layers;
    std::vector<std::uint64_t>& pageable = plan.placement.pageable_layers;
    if (pinned.empty() || pageable.size() < 2) return;
    std::swap(pinned.front(), pageable.back());
    std::ranges::sort(pinned);
}

}  // namespace

std::vector<PlantedBug> planted_plan_bugs() {
    return {
        {"plan_without_padding", "charges each bank its payload", planning_with(drop_stride_padding)},
        {"plan_without_granules", "charges device memory by the byte",
         planning_with([](Estimate&, Machine& machine, PlanOptions&) { machine.device_granule = 1_B; })},
        {"plan_without_slots", "leaves out the slot cache", {.plan = plan_without_slots}},
        {"budget_one_byte_short", "wants the pinned bytes below the budget, not within it",
         planning_with([](Estimate&, Machine&, PlanOptions& options) {
             if (options.pin_budget) options.pin_budget = options.pin_budget->minus_or_zero(1_B);
         })},
        {"free_memory_in_32_bits", "keeps the device's free memory in 32 bits",
         planning_with([](Estimate&, Machine& machine, PlanOptions&) {
             if (machine.device_free)
                 machine.device_free = unchecked(static_cast<std::uint32_t>(machine.device_free->count()));
         })},
        {"plan_without_page_tables", "does not charge the device for mapping pinned memory",
         editing_pools(forget_page_tables)},
        {"pages_of_4_kib", "takes every machine's page for 4 KiB",
         planning_with([](Estimate&, Machine& machine, PlanOptions&) { machine.host_page = 4_KiB; })},
        {"no_host_reserve", "leaves the host nothing",
         planning_with([](Estimate&, Machine&, PlanOptions& options) { options.host_reserve = 0_B; })},
        {"ignores_the_limit", "does not cap the device's room",
         planning_with([](Estimate&, Machine&, PlanOptions& options) { options.limit.reset(); })},
        {"reserve_needs_a_device", "drops a stated reserve where there is no device",
         planning_with([](Estimate&, Machine& machine, PlanOptions& options) {
             if (!machine.has_device) options.reserve.reset();
         })},
        {"pinning_is_free", "leaves the host nothing for what pinning costs it",
         editing_pools([](Pool& pool, const Plan&) { pool.beyond_reserve = 0_B; })},
        {"format_needs_banks", "charges a stated format only where the experts are in host banks",
         planning_with([](Estimate& estimate, Machine&, PlanOptions&) {
             if (estimate.banks) estimate.banks->widened_by = 0_B;
         })},
        {"unified_counted_twice", "takes one shared pool for two",
         planning_with([](Estimate&, Machine& machine, PlanOptions&) { machine.is_unified = false; })},
        {"flat_reserve", "reserves 1 GiB on any device",
         planning_with([](Estimate&, Machine& machine, PlanOptions&) { machine.device_total.reset(); })},
        {"unknown_room_fits", "admits a launch where it does not know the room", editing_plans([](Plan& plan) {
             if (plan.verdict == Verdict::undecided) plan.verdict = Verdict::fits;
         })},
        {"room_wraps", "wraps where the reserve exceeds the free memory", editing_pools([](Pool& pool, const Plan&) {
             if (pool.need > 0_B && pool.room.bytes == 0_B) pool.room.bytes = pool.room.at_most = unchecked(UINT64_MAX);
         })},
        {"exact_fit_denied", "wants need below room", editing_plans([](Plan& plan) {
             if (plan.pools.front().need > 0_B && plan.pools.front().need == plan.pools.front().room.bytes)
                 plan.verdict = Verdict::does_not_fit;
         })},
        {"pages_out_from_the_front", "takes pageable layers from one end", editing_plans(page_out_from_the_front)},
        {"loses_the_last_layer", "forgets to place the last pageable layer", editing_plans([](Plan& plan) {
             if (!plan.placement.pageable_layers.empty()) plan.placement.pageable_layers.pop_back();
         })},
    };
}

}  // namespace loadproof::laws
