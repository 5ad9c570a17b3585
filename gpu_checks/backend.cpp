#include "backend.hpp"

#include <thread>

#include "machine/host_probe.hpp"
#include "machine/proc_text.hpp"

namespace loadproof::gpu {

Result<DeviceBlock> Backend::allocate_device(Bytes bytes) {
    return device_ ? device_->allocate(bytes) : DeviceBlock{.bytes = bytes};
}

Result<void> Backend::pin(std::span<char> block) {
    TRY(unless_interrupted());
    if (!device_) return lock_pages(block);
    TRY(device_->register_host(block));
    registered_.insert(block.data());
    return {};
}

Result<void> Backend::warm_up() {
    if (!device_) return {};
    const DeviceBlock slot = TRY(allocate_device(64_KiB));
    const std::span<char> block = TRY(map_host(64_KiB));
    const auto copy_both_ways = [&]() -> Result<void> {
        TRY(device_->upload(slot.address, block));
        return device_->download(slot.address, block);
    };
    TRY(copy_both_ways());
    // A device that cannot pin can still hold a plan that pins nothing.
    if (const Result<void> pinned = pin(block); !pinned && pinned.error().code != Code::unsupported) return pinned;
    TRY(copy_both_ways());
    return release_all();
}

Result<Sample> Backend::sample() {
    Sample now;
    if (device_) {
        Bytes most = now.device_free = TRY(device_->free_memory());
        for (int reading = 0; reading < 2; ++reading) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            const Bytes free = TRY(device_->free_memory());
            now.device_free = std::min(now.device_free, free);
            most = std::max(most, free);
        }
        now.device_swing = most.minus_or_zero(now.device_free);
    }

    const auto host_free = host_free_memory();
    const std::string status = read_system_file("/proc/self/status").value_or("");
    const auto resident = kib_field(status, "VmRSS");
    const auto locked = kib_field(status, "VmLck");
    if (!host_free) return Refused({.code = Code::io_error, .message = host_free.error()});
    if (!resident || !locked) return Refused({.code = Code::io_error, .message = "cannot read VmRSS and VmLck"});
    now.host_free = *host_free;
    now.process_resident = *resident;
    now.process_locked = *locked;

    // The kernel does not count what the driver pins, so there it is the resident size of what was registered.
    for (const auto& [start, in_memory, in_lock] : TRY(host_.kernel_views())) {
        now.blocks.push_back(
            {.start = start, .resident = in_memory, .pinned = registered_.contains(start) ? in_memory : in_lock});
    }
    return now;
}

Result<void> Backend::release_all() {
    Result<void> released = device_ ? device_->release_all() : Result<void>();
    registered_.clear();
    host_.release_all();
    return released;
}

}  // namespace loadproof::gpu
