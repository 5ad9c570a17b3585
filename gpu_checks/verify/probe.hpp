#pragma once

#include "verify/device.hpp"

namespace loadproof::gpu {

// Makes this the machine's one device.
void set_device(Machine& machine, const DeviceFacts& facts, Bytes free);

// For planning: what is stated stands, and the rest is probed. A stated device is not even opened.
[[nodiscard]] Machine complete_by_probing(Machine machine, int device_number);

}  // namespace loadproof::gpu
