#include "cli/plan_flags.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace loadproof::cli {

void PlanFlags::declare(Flags& flags) {
    const auto take_device = [this](const std::string& typed) -> Flags::Taken {
        const auto number = parse_digits(typed);
        machine_.has_device = typed != "none";
        if (number && *number < 1024) device_number_ = static_cast<int>(*number);
        if (!machine_.has_device || (number && *number < 1024)) return {};
        return std::unexpected(excerpt(typed) + " is neither a device's number nor \"none\"");
    };
    const auto take_doubt = [this](const std::string& typed) -> Flags::Taken {
        const auto doubt = doubt_named(typed);
        if (!doubt)
            return std::unexpected(fmt::format("{} is not one of {}", excerpt(typed), fmt::join(doubt_names, ", ")));
        options_.accepted.push_back(*doubt);
        return {};
    };
    constexpr std::pair<std::uint64_t, std::uint64_t> any_count{0, UINT32_MAX};
    flags.size("--device-memory", machine_.device_free, "The device's free and total memory (default: probed)");
    flags.add({"--device", "N|none", "Which device (default 0); none puts everything on the host", take_device});
    flags.size("--reserve", options_.reserve, "Device memory to leave free (default: 1GiB or 1/32, if that is more)");
    flags.size("--limit", options_.limit, "A cap on the device's room, or with no device on the host's");
    flags.toggle("--unified", machine_.is_unified, "The device and the host share one pool");
    flags.size("--host-memory", machine_.host_free, "The host's free memory (default: probed)");
    flags.size("--host-reserve", options_.host_reserve, "Host memory to leave free (default 3GiB)");
    flags.size("--pin-budget", options_.pin_budget, "The most host memory to pin (default: the host's room)");
    flags.choice(
        "--experts", options_.experts,
        Flags::Choices<Experts>{{"auto", Experts::automatic}, {"device", Experts::device}, {"host", Experts::host}},
        "Where routed experts go; auto takes host banks given a pin budget or too small a device");
    flags.number("--slots", options_.slots, any_count, "Experts cached on the device (default: one layer's)");
    flags.number("--staging-slots", staging_slots_, any_count, "Pinned rows for pageable layers (default 0)");
    flags.add({"--accept", "CODE", "Let a plan fit despite this doubt, such as adapter_alone", take_doubt, true});
}

std::expected<Machine, Stop> PlanFlags::stated_machine() const {
    if (!machine_.has_device && (machine_.device_free || machine_.is_unified || options_.experts == Experts::device)) {
        return usage_error("--device none cannot go with --device-memory, --unified or --experts device");
    }
    Machine machine = machine_;
    // One pool has one size. To probe this machine for the other would mix it up with the one that is described.
    if (machine.is_unified && !machine.device_free) machine.device_free = machine.host_free;
    if (machine.is_unified && !machine.host_free) machine.host_free = machine.device_free;
    machine.device_total = machine.device_free;
    return machine;
}

PlanOptions PlanFlags::options(PlanOptions base) const {
    for (const auto size :
         {&PlanOptions::reserve, &PlanOptions::limit, &PlanOptions::host_reserve, &PlanOptions::pin_budget}) {
        if (options_.*size) base.*size = options_.*size;
    }
    if (options_.experts != Experts::automatic) base.experts = options_.experts;
    if (options_.slots) base.slots = options_.slots;
    base.accepted.insert(base.accepted.end(), options_.accepted.begin(), options_.accepted.end());
    base.staging_slots = staging_slots_.value_or(base.staging_slots);
    return base;
}

}  // namespace loadproof::cli
