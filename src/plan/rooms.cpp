#include "plan/rooms.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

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

// A limit is for whichever pools hold the model.
Room within_limit(const Room& room, const Reserves& reserves) {
    return reserves.limit ? smaller_of(room, room_after(reserves.limit, 0_B)) : room;
}

Room device_room(const Device& device, const Machine& machine, const Reserves& reserves) {
    return within_limit(room_after(device.free, device_reserve(device, machine, reserves)), reserves);
}

Room host_room(const Machine& machine, const Reserves& reserves) {
    Room room = room_after(machine.host.free, host_reserve(machine, reserves));
    if (!machine.has_device()) return within_limit(room, reserves);
    if (!machine.is_unified) return room;
    for (const Device& device : machine.devices) room = smaller_of(room, device_room(device, machine, reserves));
    return room;
}

// Under Windows' driver the cap can be far below its most, and cannot be probed: one refusal spoils later tries.
Room pinned_room(const Machine& machine, const Reserves& reserves) {
    const std::optional<Bytes> most = most_that_windows_pins(machine.host);
    const auto capped = [most](const Room& room) { return most ? smaller_of(room, room_after(most, 0_B)) : room; };
    if (reserves.pin_budget) return capped(room_after(reserves.pin_budget, 0_B));
    if (machine.host.system != System::linux && !reserves.can_do_without_pinning) return {.at_most = most};
    return capped(room_after(host_room(machine, reserves).bytes, 0_B));
}

Room commit_room(const Host& host) {
    return {
        .bytes = host.commit, .at_most = host.is_commit_stated ? host.commit : host.job_limit, .may_give_way = true};
}

}  // namespace

void declare_accepted_doubts(Flags& flags, std::vector<Doubt>& accepted) {
    const auto take_doubt = [&accepted](const std::string& typed) -> Flags::Taken {
        const auto doubt = doubt_named(typed);
        if (!doubt)
            return std::unexpected(fmt::format("{} is not one of {}", excerpt(typed), separated(doubt_names, ", ")));
        accepted.push_back(*doubt);
        return {};
    };
    flags.add({"--accept", "CODE", "Let a plan fit despite this doubt, such as adapter_alone", take_doubt, true});
}

Room room_in(Place place, const Machine& machine, const Reserves& reserves) {
    if (place == pinned_memory) return pinned_room(machine, reserves);
    if (place == committed_memory) return commit_room(machine.host);
    if (place == pageable_memory || machine.is_unified) return host_room(machine, reserves);
    if (!machine.has_device()) return room_after(0_B, 0_B);
    return device_room(machine.devices.at(place.device), machine, reserves);
}

std::optional<Bytes> most_that_windows_pins(const Host& host) {
    const std::optional<Bytes> ram = host.total ? host.total : host.free;
    if (host.system != System::windows || !ram) return std::nullopt;
    return ram->divided_down(2);
}

Bytes device_reserve(const Device& device, const Machine& machine, const Reserves& reserves) {
    if (reserves.device) return *reserves.device;
    const Bytes total = device.total.value_or(0_B);
    if (machine.is_unified) return std::max(4_GiB, total.divided_down(10));
    return (std::max(1_GiB, total.divided_down(32)) + machine.for_the_desktop()).bytes().value();
}

Bytes host_reserve(const Machine& machine, const Reserves& reserves) {
    if (!machine.has_device()) return std::max(reserves.host.value_or(3_GiB), reserves.device.value_or(0_B));
    if (!machine.is_unified) return reserves.host.value_or(3_GiB);
    Bytes largest = reserves.host.value_or(0_B);
    for (const Device& device : machine.devices) largest = std::max(largest, device_reserve(device, machine, reserves));
    return largest;
}

}  // namespace loadproof
