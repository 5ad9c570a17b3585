#include "verify/verification.hpp"

#include <algorithm>
#include <array>

namespace loadproof::gpu {
namespace {

Measured measured_in(const Sample& sample, const Observations& seen, bool has_a_device) {
    const Sample& baseline = seen.baseline;
    Measured now{.process_resident_bytes = sample.process_resident.minus_or_zero(baseline.process_resident),
                 .process_locked_bytes = sample.process_locked.minus_or_zero(baseline.process_locked)};
    if (has_a_device) {
        // If more is free afterwards than before, someone else's release may have hidden that much of our use.
        const Bytes afterwards = seen.after_release.value_or(baseline).device_free;
        now.device_bytes = std::max(baseline.device_free, afterwards).minus_or_zero(sample.device_free);
    }

    const auto add = [](Bytes& total, Bytes more) { total = (total + more).bytes().value_or(total); };
    for (const auto& [start, resident, pinned] : sample.blocks) {
        const bool is_staging = std::ranges::count(seen.staging, start) > 0;
        add(is_staging ? now.staging_bytes : now.pinned_bytes, pinned);
        add(now.pageable_bytes, resident.minus_or_zero(pinned));
        if (!is_staging && pinned > 0_B) ++now.registrations;
    }
    return now;
}

}  // namespace

std::string_view name_of(BackendKind backend) { return backend_names.at(std::to_underlying(backend)); }

std::string_view name_of(Conclusion conclusion) {
    constexpr auto names =
        std::to_array<std::string_view>({"confirmed", "host_confirmed", "simulated", "refuted", "does_not_fit",
                                         "undecided", "inconclusive", "unavailable"});
    return names.at(std::to_underlying(conclusion));
}

Measured Verification::measured_at(const Observations::Phase& phase) const {
    Measured now = measured_in(phase.sample, *observations, device.has_value());
    if (!device || !device->is_integrated) return now;

    // Host banks and the page cache lower its free figure too, so only two phases are the device's own.
    Tally took;
    Bytes free_before = observations->baseline.device_free;
    for (const auto& [earlier, then] : std::span(observations->phases.data(), &phase + 1)) {
        if (earlier == LoadPhase::weights || earlier == LoadPhase::registration)
            took += free_before.minus_or_zero(then.device_free);
        free_before = then.device_free;
    }
    now.device_bytes = took.bytes();
    return now;
}

std::vector<Measured> Verification::measured_throughout() const {
    std::vector<Measured> all;
    for (const Observations::Phase& phase : observations->phases) all.push_back(measured_at(phase));
    if (all.empty() || !observations->before_release) return all;

    Sample copying = *observations->before_release;
    copying.device_free =
        std::min(copying.device_free, observations->least_free_while_copying.value_or(copying.device_free));
    Measured last = measured_in(copying, *observations, device.has_value());
    if (device && device->is_integrated) {
        // No host bank is filled between those two readings, so all of the fall is the device's own.
        const Bytes fall = observations->phases.back().sample.device_free.minus_or_zero(copying.device_free);
        last.device_bytes = (all.back().device_bytes.value_or(0_B) + fall).bytes();
    }
    all.push_back(last);
    return all;
}

std::optional<Measured> Verification::measured() const {
    if (!observations || observations->phases.empty()) return std::nullopt;
    Measured loaded = measured_at(observations->phases.back());
    for (const Measured& then : measured_throughout())
        loaded.device_bytes = std::max(loaded.device_bytes, then.device_bytes);
    return loaded;
}

}  // namespace loadproof::gpu
