#pragma once

#include "verify/verification.hpp"

namespace loadproof::gpu {

// How far the host's figures move by themselves and by the kernel's bookkeeping. That much is always left free.
[[nodiscard]] Bytes host_margin(Bytes host_free);

// How much of the host's free memory a plan may be made for, so that the margin and the reserve outlast the load.
[[nodiscard]] Bytes host_free_to_plan_for(Bytes host_free, const Machine& machine, const Reserves& reserves,
                                          BackendKind backend);

// Sets the conclusion and its reason from the observations. It does no I/O, so every rule can be tested.
void conclude(Verification& verification);

}  // namespace loadproof::gpu
