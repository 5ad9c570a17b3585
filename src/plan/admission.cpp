#include "plan/admission.hpp"

#include <algorithm>

#include "plan/allocations.hpp"
#include "plan/residency.hpp"
#include "plan/rooms.hpp"

namespace loadproof {
namespace {

Result<std::vector<Pool>> charge_pools(std::span<const Allocation> allocations, const Rooms& rooms, bool is_unified) {
    const Tally device = charged_in(Memory::device, allocations);
    const Tally pinned = charged_in(Memory::pinned, allocations);
    const Tally host = pinned + charged_in(Memory::pageable, allocations);

    std::vector<Pool> pools;
    const auto add = [&pools](std::string_view name, Tally tally, const Room& room) -> Result<void> {
        const Bytes need = TRY(exact(tally, "", fmt::format("the {} memory", name)));
        pools.push_back({.name = name, .need = need, .room = room});
        return {};
    };
    if (is_unified) {
        TRY(add("unified", device + host, rooms.device));
    } else {
        TRY(add("device", device, rooms.device));
        TRY(add("host", host, rooms.host));
    }
    TRY(add("pinned", pinned, rooms.pinned));
    return pools;
}

void leave_room_for_pinning(Plan& plan, Bytes reserve) {
    plan.pinning_overhead = pinning_overhead(plan.pool("pinned")->need);
    for (Pool& pool : plan.pools) {
        if (pool.name == "host" || pool.name == "unified")
            pool.beyond_reserve = plan.pinning_overhead.minus_or_zero(reserve);
    }
}

}  // namespace

Result<Plan> admit(const Estimate& estimate, Placement placement, const Machine& machine, const PlanOptions& options) {
    Plan plan{.placement = std::move(placement),
              .reserve = machine.has_device ? device_reserve(machine, options) : host_reserve(machine, options)};
    plan.allocations = TRY(list_allocations(estimate, plan.placement, machine));
    plan.pools = TRY(charge_pools(plan.allocations, rooms_of(machine, options), machine.is_unified));
    if (machine.has_device) leave_room_for_pinning(plan, host_reserve(machine, options));
    for (const Pool& pool : plan.pools) plan.verdict = std::max(plan.verdict, pool.verdict());
    if (!estimate.banks) return plan;

    for (const BankLayer& layer : estimate.banks->layers) {
        if (!is_pinned(plan.placement, layer)) continue;
        plan.pinned_bytes = (plan.pinned_bytes + layer.bytes).bytes().value();  // A part of the banks' total.
        plan.registrations += layer.banks.size();
    }
    return plan;
}

Result<Plan> place_and_admit(const Estimate& estimate, const std::optional<Cache>& cache, const Machine& machine,
                             const PlanOptions& options) {
    const bool is_automatic = options.experts == Experts::automatic;
    const bool wants_host_banks = options.experts == Experts::host || (is_automatic && options.pin_budget);
    if (wants_host_banks && estimate.banks_status == BanksStatus::unsized) {
        return refuse(Code::unsupported, estimate.files.front().path,
                      "host banks were asked for, but this model's banks are unsized; --experts device needs none");
    }
    if (!wants_host_banks || !estimate.banks) {
        Plan resident = TRY(admit(estimate, {.has_device = machine.has_device, .cache = cache}, machine, options));
        // In one shared pool, moving the experts frees nothing.
        const Pool* device = resident.pool("device");
        const bool device_is_too_small = device != nullptr && device->verdict() == Verdict::does_not_fit;
        if (!is_automatic || !estimate.banks || !device_is_too_small) return resident;
    }
    Placement offloaded =
        TRY(place_in_host_banks(*estimate.banks, machine, options, rooms_of(machine, options).pinned.bytes));
    offloaded.cache = cache;
    return admit(estimate, std::move(offloaded), machine, options);
}

}  // namespace loadproof
