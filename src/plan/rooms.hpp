#pragma once

#include "core/doubt.hpp"
#include "core/flags.hpp"
#include "plan/footprint.hpp"

namespace loadproof {

void declare_accepted_doubts(Flags& flags, std::vector<Doubt>& accepted);

// What a pool may hold: free less reserve, never below zero.
struct Room {
    std::optional<Bytes> bytes;
    std::optional<Bytes> at_most;  // Known even where one of several figures that bound the room is not.
};

// On a unified machine, the devices and pageable memory have one room.
[[nodiscard]] Room room_in(Place place, const Machine& machine, const Reserves& reserves);

// What stays free on a device for compute buffers and the engine's own context.
[[nodiscard]] Bytes device_reserve(const Device& device, const Machine& machine, const Reserves& reserves);

// What stays free of the host's memory. Where the host also holds the model, that is the larger of the two reserves.
[[nodiscard]] Bytes host_reserve(const Machine& machine, const Reserves& reserves);

}  // namespace loadproof
