#include "plan/rooms.hpp"

namespace loadproof {
namespace {

Room room_after(std::optional<Bytes> free, Bytes reserve) {
    if (!free) return {};
    const Bytes room = free->minus_or_zero(reserve);
    return {.bytes = room, .at_most = room};
}

Room smaller_of(const Room& left, const Room& right) {
    Room smaller{.at_most = left.at_most ? left.at_most : right.at_most};
    if (left.at_most && right.at_most) smaller.at_most = std::min(*left.at_most, *right.at_most);
    if (left.bytes && right.bytes) smaller.bytes = std::min(*left.bytes, *right.bytes);
    return smaller;
}

}  // namespace

Bytes device_reserve(const Machine& machine, const PlanOptions& options) {
    const Bytes total = machine.device_total.value_or(0_B);
    return options.reserve.value_or(machine.is_unified ? std::max(4_GiB, total.divided_down(10))
                                                       : std::max(1_GiB, total.divided_down(32)));
}

Bytes host_reserve(const Machine& machine, const PlanOptions& options) {
    if (machine.is_unified) return std::max(device_reserve(machine, options), options.host_reserve.value_or(0_B));
    const Bytes own = options.host_reserve.value_or(3_GiB);
    return machine.has_device ? own : std::max(own, options.reserve.value_or(0_B));
}

Rooms rooms_of(const Machine& machine, const PlanOptions& options) {
    Rooms rooms{.device = room_after(machine.has_device ? machine.device_free : 0_B, device_reserve(machine, options)),
                .host = room_after(machine.host_free, host_reserve(machine, options))};
    if (machine.is_unified) rooms.device = smaller_of(rooms.device, rooms.host);

    // A limit is for whichever pool holds the model.
    Room& models = machine.has_device ? rooms.device : rooms.host;
    if (options.limit) models = smaller_of(models, room_after(options.limit, 0_B));
    if (machine.is_unified) rooms.host = rooms.device;

    if (options.pin_budget) {
        rooms.pinned = room_after(options.pin_budget, 0_B);
    } else if (!machine.is_wsl) {
        rooms.pinned.bytes = rooms.pinned.at_most = rooms.host.bytes;
    }
    return rooms;
}

}  // namespace loadproof
