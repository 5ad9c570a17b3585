#pragma once

#include <optional>
#include <string>

#include "core/bytes.hpp"

namespace loadproof {

// What a machine has free. Null is unknown, which is not zero and never fits.
struct Machine {
    bool has_device = true;
    std::optional<Bytes> device_free;
    std::optional<Bytes> device_total;
    std::optional<Bytes> host_free;
    bool is_unified = false;  // The device and the host share their memory.
    bool is_wsl = false;      // Then there is no safe default for pinned memory.
    Bytes device_granule = 2_MiB;
    Bytes host_page = 4_KiB;
    std::string device_unknown_because;
    std::string host_unknown_because;
};

}  // namespace loadproof
