#include "plan/advice.hpp"

#include "core/size_text.hpp"
#include "plan/allocations.hpp"

namespace loadproof {
namespace {

std::vector<std::string> advice_on_pinning(const Plan& plan, const Machine& machine) {
    const Pool* host = plan.pool("host");
    if (host == nullptr || !machine.has_device) return {};
    const Bytes overhead = pinning_overhead(plan.pools.back().need);
    const Bytes spare = host->room.bytes.value_or(0_B).minus_or_zero(host->need);
    if (overhead <= spare) return {};
    return {
        fmt::format("pinning can cost the host {} more than is charged, and it has {} to spare: "
                    "--host-reserve must cover the rest",
                    in_binary_units(overhead), in_binary_units(spare))};
}

}  // namespace

std::vector<std::string> advice_on(const Plan& plan, const Machine& machine) {
    if (plan.verdict == Verdict::fits) return advice_on_pinning(plan, machine);
    std::vector<std::string> advice;
    if (plan.verdict == Verdict::undecided) {
        if (!machine.device_free && !machine.device_unknown_because.empty()) {
            advice.push_back("the device could not be probed: " + machine.device_unknown_because);
        }
        if (!machine.host_free && !machine.host_unknown_because.empty()) {
            advice.push_back("the host could not be probed: " + machine.host_unknown_because);
        }
        if (machine.is_wsl && plan.pools.back().verdict() == Verdict::undecided) {
            advice.emplace_back("WSL caps pinned memory at a figure that cannot be known, so give --pin-budget");
        }
    }
    if (plan.verdict != Verdict::does_not_fit || !machine.is_unified || !machine.device_free || !machine.host_free)
        return advice;

    const Bytes cached =
        std::min(*machine.host_free, machine.device_total.value_or(0_B)).minus_or_zero(*machine.device_free);
    if (cached >= 256_MiB) {
        advice.push_back(
            fmt::format("the GPU cannot allocate the page cache; dropping it would help by up to {}: "
                        "sync; echo 3 | sudo tee /proc/sys/vm/drop_caches",
                        in_binary_units(cached)));
    }
    return advice;
}

}  // namespace loadproof
