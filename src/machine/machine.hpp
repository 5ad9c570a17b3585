#pragma once

#include <optional>
#include <string>
#include <vector>

#include "machine/cards.hpp"
#include "os/system.hpp"

// What a machine has free. Null is unknown, which is not zero and never fits.
namespace loadproof {

struct Device {
    std::optional<Bytes> free;
    std::optional<Bytes> total;
    Bytes granule = 2_MiB;
    std::string unknown_because;
    std::optional<Card> card;  // Where it was named or surveyed.
};

struct Host {
    std::optional<Bytes> free;
    Bytes page = 4_KiB;
    bool is_wsl = false;  // Then there is no safe default for pinned memory.
    std::string unknown_because;

    // These bound a launch only on the machine that they were read on. Null is no limit.
    std::optional<Bytes> addresses;      // ulimit -v
    std::optional<Bytes> shared_memory;  // What /dev/shm has free.

    std::optional<Bytes> total;  // What could be had if nothing else ran.
    // Each names what sets that figure. Neither has a path, which could name a user or a container.
    std::string free_limited_by;
    std::string total_limited_by;

    // The same system, with a figure that stands for all that was read of its memory.
    [[nodiscard]] Host stated_to_have(std::optional<Bytes> stated) const {
        return stated ? Host{.free = stated, .page = page, .is_wsl = is_wsl} : *this;
    }
};

// What a command takes from the shell that it is pasted into, beside its own words. By default that is nothing.
struct Inherited {
    Variables variables;
    ReadSystemFile read_file = [](const std::string& /*path*/) -> SystemText { return std::unexpected(ENOENT); };

    [[nodiscard]] static Inherited from_this_process() { return {environment(), read_system_file}; }
};

// What must stay free, and the caps on what is left. Null takes the default.
struct Reserves {
    std::optional<Bytes> device;  // Of each.
    std::optional<Bytes> host;
    std::optional<Bytes> limit;
    std::optional<Bytes> pin_budget;
};

struct Machine {
    std::vector<Device> devices;
    Host host;
    bool is_unified = false;    // The devices and the host share their memory.
    bool is_described = false;  // Its GPUs are not this machine's, so an engine may take one of them for several.
    bool is_host_stated = false;
    Inherited inherited;
    Variables selection;  // What a command must set to find these GPUs, and in this order.

    [[nodiscard]] bool has_device() const { return !devices.empty(); }
    [[nodiscard]] std::optional<Bytes> free_on(std::size_t device) const {
        return device < devices.size() ? devices[device].free : std::nullopt;
    }
};

}  // namespace loadproof
