#pragma once

#include "verify/device.hpp"

namespace loadproof::gpu {

// Fills in the device's side of the machine.
void add_device(Machine& machine, const DeviceFacts& facts, Bytes free);

// For planning: what is stated stands, and the rest is probed. A stated device is not even opened.
[[nodiscard]] Machine complete_by_probing(const Machine& stated, int device_number);

}  // namespace loadproof::gpu
