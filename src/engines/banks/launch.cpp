#include "engines/banks/launch.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace loadproof {

void declare_flags(Flags& flags, BankLaunch& launch) {
    const auto take_doubt = [&launch](const std::string& typed) -> Flags::Taken {
        const auto doubt = doubt_named(typed);
        if (!doubt)
            return std::unexpected(fmt::format("{} is not one of {}", excerpt(typed), fmt::join(doubt_names, ", ")));
        launch.accepted.push_back(*doubt);
        return {};
    };
    declare_flags(flags, launch.reserves);
    flags.choice<Experts>("--experts", launch.experts, experts_names,
                          "Where routed experts go; auto takes host banks given a pin budget or too small a device");
    flags.number("--slots", launch.slots, {0, UINT32_MAX}, "Experts cached on the device (default: one layer's)");
    flags.number("--staging-slots", launch.staging_slots, {0, UINT32_MAX},
                 "Pinned rows for pageable layers (default 0)");
    flags.add({"--accept", "CODE", "Let a plan fit despite this doubt, such as adapter_alone", take_doubt, true});
}

}  // namespace loadproof
