#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/bytes.hpp"

// What a machine has free. Null is unknown, which is not zero and never fits.
namespace loadproof {

struct Device {
    std::optional<Bytes> free;
    std::optional<Bytes> total;
    Bytes granule = 2_MiB;
    std::string unknown_because;
};

struct Host {
    std::optional<Bytes> free;
    Bytes page = 4_KiB;
    bool is_wsl = false;  // Then there is no safe default for pinned memory.
    std::string unknown_because;

    // These bound a launch only on the machine that they were read on. Null is no limit.
    std::optional<Bytes> addresses;      // ulimit -v
    std::optional<Bytes> shared_memory;  // What /dev/shm has free.

    // The same system, with a figure that stands for all that was read of its memory.
    [[nodiscard]] Host stated_to_have(std::optional<Bytes> stated) const {
        return stated ? Host{.free = stated, .page = page, .is_wsl = is_wsl} : *this;
    }
};

struct Machine {
    std::vector<Device> devices;
    Host host;
    bool is_unified = false;  // The devices and the host share their memory.

    [[nodiscard]] bool has_device() const { return !devices.empty(); }
    [[nodiscard]] std::optional<Bytes> free_on(std::size_t device) const {
        return device < devices.size() ? devices[device].free : std::nullopt;
    }
};

}  // namespace loadproof
