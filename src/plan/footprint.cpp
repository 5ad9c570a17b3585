#include "plan/footprint.hpp"

namespace loadproof {

Tally charge_for(const Allocation& allocation, const Machine& machine) {
    const auto [memory, device] = allocation.place;
    return round_up(allocation.bytes,
                    memory == Memory::device ? machine.devices.at(device).granule : machine.host.page);
}

std::string name_of(Place place) {
    if (place.memory != Memory::device) return place == pinned_memory ? "pinned" : "pageable";
    return place.device == 0 ? "device" : fmt::format("device{}", place.device);
}

}  // namespace loadproof
