#include "verify/probe.hpp"

#include "machine/host_probe.hpp"

namespace loadproof::gpu {

void add_device(Machine& machine, const DeviceFacts& facts, Bytes free) {
    machine.device_free = free;
    machine.device_total = facts.total;
    machine.device_granule = facts.granule;
    machine.is_unified = machine.is_unified || facts.is_integrated;
}

Machine complete_by_probing(const Machine& stated, int device_number) {
    Machine machine = probe_host();
    if (stated.host_free) machine.host_free = stated.host_free;
    machine.has_device = stated.has_device;
    machine.is_unified = stated.is_unified;
    machine.device_free = stated.device_free;
    machine.device_total = stated.device_total;
    if (!stated.has_device || stated.device_free) return machine;

    const auto device = open_cuda_device(device_number);
    if (!device) {
        machine.device_unknown_because = device.error().message;
    } else if (const Result<Bytes> free = (*device)->free_memory()) {
        add_device(machine, (*device)->facts(), *free);
    } else {
        machine.device_unknown_because = free.error().message;
    }
    return machine;
}

}  // namespace loadproof::gpu
