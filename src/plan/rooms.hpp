#pragma once

#include "plan/plan.hpp"

namespace loadproof {

// What each pool may hold: free less reserve, never below zero. On a unified machine, device and host are one room.
struct Rooms {
    Room device;
    Room host;
    Room pinned;
};

[[nodiscard]] Rooms rooms_of(const Machine& machine, const PlanOptions& options);

// What stays free on the device for compute buffers and the engine's own context.
[[nodiscard]] Bytes device_reserve(const Machine& machine, const PlanOptions& options);

// What stays free of the host's memory. Where the host also holds the model, that is the larger of the two reserves.
[[nodiscard]] Bytes host_reserve(const Machine& machine, const PlanOptions& options);

}  // namespace loadproof
