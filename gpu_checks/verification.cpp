#include "verification.hpp"

#include <algorithm>
#include <array>

namespace loadproof::gpu {

std::string_view name_of(BackendKind backend) { return backend == BackendKind::cuda ? "cuda" : "host"; }

std::string_view name_of(Conclusion conclusion) {
    constexpr auto names = std::to_array<std::string_view>(
        {"confirmed", "host_confirmed", "simulated", "refuted", "does_not_fit", "inconclusive", "unavailable"});
    return names.at(std::to_underlying(conclusion));
}

Measured Verification::measured_at(const Observations::Phase& phase) const {
    const Sample& baseline = observations->baseline;
    const Sample& sample = phase.sample;
    Measured now{.process_resident_bytes = sample.process_resident.minus_or_zero(baseline.process_resident),
                 .process_locked_bytes = sample.process_locked.minus_or_zero(baseline.process_locked)};
    if (device && device->is_integrated) {
        // Host banks and the page cache lower its free figure too, so only two phases are the device's own.
        Tally took;
        Bytes free_before = baseline.device_free;
        for (const auto& [earlier, then] : std::span(observations->phases.data(), &phase + 1)) {
            if (earlier == LoadPhase::weights || earlier == LoadPhase::registration)
                took += free_before.minus_or_zero(then.device_free);
            free_before = then.device_free;
        }
        now.device_bytes = took.bytes();
    } else if (device) {
        // If more is free afterwards than before, someone else's release may have hidden that much of our use.
        const Bytes afterwards = observations->after_release.value_or(baseline).device_free;
        now.device_bytes = std::max(baseline.device_free, afterwards).minus_or_zero(sample.device_free);
    }

    const auto add = [](Bytes& total, Bytes more) { total = (total + more).bytes().value_or(total); };
    for (const auto& [start, resident, pinned] : sample.blocks) {
        const bool is_staging = std::ranges::count(observations->staging, start) > 0;
        add(is_staging ? now.staging_bytes : now.pinned_bytes, pinned);
        add(now.pageable_bytes, resident.minus_or_zero(pinned));
        if (!is_staging && pinned > 0_B) ++now.registrations;
    }
    return now;
}

std::optional<Measured> Verification::measured() const {
    if (!observations || observations->phases.empty()) return std::nullopt;
    return measured_at(observations->phases.back());
}

}  // namespace loadproof::gpu
