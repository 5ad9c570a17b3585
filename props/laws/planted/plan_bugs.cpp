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
        {"loses_the_last_layer", "forgets to place the last pageable layer", editing_plans([](Plan& plan) {
             if (!plan.placement.pageable_layers.empty()) plan.placement.pageable_layers.pop_back();
         })},
    };
}

}  // namespace loadproof::laws
