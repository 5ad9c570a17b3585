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
