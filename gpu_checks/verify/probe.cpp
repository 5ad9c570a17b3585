#include "machine/host_probe.hpp"
#include "verify/device.hpp"

namespace loadproof::gpu {

void set_device(Machine& machine, const DeviceFacts& facts, Bytes free) {
    machine.devices = {{.free = free, .total = facts.total, .granule = facts.granule}};
    machine.is_unified = machine.is_unified || facts.is_integrated;
}

Machine complete_by_probing(Machine machine, int device_number) {
    machine.host = probe_host().stated_to_have(machine.host.free);
    if (!machine.has_device() || machine.free_on(0)) return machine;

    const auto device = open_cuda_device(device_number);
    if (!device) {
        machine.devices = {{.unknown_because = device.error().message}};
    } else if (const Result<Bytes> free = (*device)->free_memory()) {
        set_device(machine, (*device)->facts(), *free);
    } else {
        machine.devices = {{.unknown_because = free.error().message}};
    }
    return machine;
}

}  // namespace loadproof::gpu
