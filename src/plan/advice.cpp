#include "plan/advice.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "plan/rooms.hpp"
#include "plan/search.hpp"

namespace loadproof {
namespace {

using Advice = std::vector<std::string>;

void explain_unknown_rooms(Advice& advice, const Plan& plan, const Machine& machine) {
    if (!machine.device_free && !machine.device_unknown_because.empty())
        advice.push_back("the device could not be probed: " + machine.device_unknown_because);
    if (!machine.host_free && !machine.host_unknown_because.empty())
        advice.push_back("the host could not be probed: " + machine.host_unknown_because);
    if (machine.is_wsl && plan.pools.back().verdict() == Verdict::undecided)
        advice.emplace_back("WSL caps pinned memory at a figure that cannot be known, so give --pin-budget");
}

void explain_pinning(Advice& advice, const Plan& plan) {
    for (const Pool& pool : plan.pools) {
        if (pool.beyond_reserve == 0_B || pool.verdict() == Verdict::fits) continue;
        advice.push_back(
            fmt::format("pinning can cost the host {} that is not charged, which is {} more than its reserve",
                        in_binary_units(plan.pinning_overhead), in_binary_units(pool.beyond_reserve)));
    }
}

void suggest_dropping_the_page_cache(Advice& advice, const Machine& machine) {
    if (!machine.is_unified || !machine.device_free || !machine.host_free) return;
    const Bytes cached =
        std::min(*machine.host_free, machine.device_total.value_or(0_B)).minus_or_zero(*machine.device_free);
    if (cached < 256_MiB) return;
    advice.push_back(
        fmt::format("the GPU cannot allocate the page cache; dropping it would help by up to {}: "
                    "sync; echo 3 | sudo tee /proc/sys/vm/drop_caches",
                    in_binary_units(cached)));
}

void suggest_moving_the_experts(Advice& advice, const Plan& plan, const Estimate& estimate, const Machine& machine,
                                const PlanOptions& options) {
    const auto larger = grown_with_host_banks(plan, estimate, machine, options);
    if (!larger) return;
    const std::string launch =
        options.grow == Grow::parallel ? counted(larger->parallel, "sequence") : counted(larger->context, "token");
    advice.push_back(fmt::format("{} would fit with the experts in host banks: --experts host", launch));
}

void name_unused_flags(Advice& advice, const Plan& plan, const Estimate& estimate, const PlanOptions& options) {
    if (plan.placement.has_host_banks) return;
    std::vector<std::string> unused;
    if (options.experts == Experts::host) unused.emplace_back("--experts host");
    if (options.pin_budget) unused.emplace_back("--pin-budget");
    if (options.slots) unused.emplace_back("--slots");
    if (options.staging_slots > 0) unused.emplace_back("--staging-slots");
    if (unused.empty()) return;
    const bool is_dense = estimate.banks_status == BanksStatus::dense;
    advice.push_back(fmt::format("{}, so nothing is changed by {}",
                                 is_dense ? "the model has no experts" : "the experts are not in host banks",
                                 listed(unused)));
}

void name_outranked_reserve(Advice& advice, const Machine& machine, const PlanOptions& options) {
    if (machine.has_device && !machine.is_unified) return;
    const auto stated = machine.is_unified ? options.host_reserve : options.reserve;
    const Bytes kept = host_reserve(machine, options);
    if (!stated || *stated >= kept) return;
    advice.push_back(fmt::format("one pool keeps the larger of the two reserves, which is {}; {} sets that",
                                 in_binary_units(kept), machine.is_unified ? "--reserve" : "--host-reserve"));
}

}  // namespace

Advice advice_on(const Plan& plan, const Estimate& estimate, const Machine& machine, const PlanOptions& options) {
    Advice advice;
    if (plan.verdict == Verdict::undecided) explain_unknown_rooms(advice, plan, machine);
    explain_pinning(advice, plan);
    if (plan.verdict == Verdict::does_not_fit) suggest_dropping_the_page_cache(advice, machine);
    if (plan.verdict == Verdict::fits) suggest_moving_the_experts(advice, plan, estimate, machine, options);
    name_unused_flags(advice, plan, estimate, options);
    name_outranked_reserve(advice, machine, options);
    return advice;
}

}  // namespace loadproof
