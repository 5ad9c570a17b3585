#include "engines/banks/launch.hpp"

namespace loadproof {

void declare_flags(Flags& flags, BankLaunch& launch) {
    flags.size("--pin-budget", launch.reserves.pin_budget, "The most host memory to pin (default: the host's room)");
    flags.choice<Experts>("--experts", launch.experts, experts_names,
                          "Where routed experts go; auto takes host banks given a pin budget or too small a device");
    flags.number("--slots", launch.slots, {0, UINT32_MAX}, "Experts cached on the device (default: one layer's)");
    flags.number("--staging-slots", launch.staging_slots, {0, UINT32_MAX},
                 "Pinned rows for pageable layers (default 0)");
    declare_accepted_doubts(flags, launch.accepted);
}

}  // namespace loadproof
