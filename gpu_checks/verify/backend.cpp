#include "verify/backend.hpp"

#include <thread>

#include "machine/host_probe.hpp"
#include "machine/proc_text.hpp"
#include "render/pattern.hpp"

namespace loadproof::gpu {

Result<DeviceBlock> Backend::allocate_device(Bytes bytes) {
    if (!device_) return DeviceBlock{.bytes = bytes};
    const DeviceBlock block = TRY(device_->allocate(bytes));

    // Both ends must keep what is written to them.
    std::vector<char> sent(std::min(bytes, 4_KiB).count());
    for (const std::uint64_t offset : {std::uint64_t{0}, bytes.count() - sent.size()}) {
        std::vector<char> back(sent.size());
        cases::write_pattern(block.address, offset, sent);
        TRY(device_->upload(block.address + offset, sent));
        TRY(device_->download(block.address + offset, back));
        if (back != sent)
            return Refused({.code = Code::mismatch, .message = "a pattern changed on its way through the device"});
    }
    return block;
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
    const DeviceBlock slot = TRY(device_->allocate(64_KiB));
    const std::span<char> block = TRY(map_host(64_KiB));
    const auto copy_both_ways = [&]() -> Result<void> {
        TRY(device_->upload(slot.address, block));
        return device_->download(slot.address, block);
    };
    TRY(copy_both_ways());
    // A device that cannot pin can still hold a plan that pins nothing.
    if (const Result<void> pinned = pin(block); !pinned) {
        if (pinned.error().code == Code::io_error) return pinned;
        failure_to_pin_ = pinned.error();
    }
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
