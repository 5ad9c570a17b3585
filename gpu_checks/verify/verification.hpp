#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engines/banks/loader.hpp"
#include "engines/banks/planner.hpp"
#include "estimate/estimate.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"
#include "verify/backend.hpp"

namespace loadproof::gpu {

enum class BackendKind : std::uint8_t { cuda, host };
inline constexpr auto backend_names = std::to_array<std::string_view>({"cuda", "host"});

enum class Conclusion : std::uint8_t {
    confirmed,
    host_confirmed,
    simulated,
    refuted,
    does_not_fit,
    undecided,  // The plan has doubts that were not accepted.
    inconclusive,
    unavailable
};

[[nodiscard]] std::string_view name_of(BackendKind backend);
[[nodiscard]] std::string_view name_of(Conclusion conclusion);

// Only the first two are passes.
[[nodiscard]] constexpr Tone tone_of(Conclusion conclusion) {
    if (conclusion == Conclusion::confirmed || conclusion == Conclusion::host_confirmed) return Tone::good;
    return conclusion == Conclusion::refuted || conclusion == Conclusion::does_not_fit ? Tone::bad : Tone::doubtful;
}

// Whether everything held, be it only on the double.
[[nodiscard]] constexpr bool has_held(Conclusion conclusion) { return conclusion <= Conclusion::simulated; }

// All that was seen while a plan was allocated.
struct Observations {
    struct Phase {
        LoadPhase phase{};
        Sample sample;
    };

    Sample baseline;
    std::vector<Phase> phases;                      // Those that ended.
    std::optional<Bytes> least_free_while_copying;  // On the device, while experts were moved through it.
    std::optional<Sample> before_release;
    std::optional<Sample> after_release;
    std::vector<const char*> staging;  // Which blocks are not banks.
    std::uint64_t experts_moved = 0;
    std::optional<Refusal> failure;  // The first.
};

// What was in use at one moment, over the baseline.
struct Measured {
    std::optional<Bytes> device_bytes;  // Null on the host back end.
    Bytes pinned_bytes;                 // Banks only, as in the plan.
    Bytes staging_bytes;
    Bytes pageable_bytes;
    std::uint64_t registrations = 0;
    Bytes process_resident_bytes;
    Bytes process_locked_bytes;

    [[nodiscard]] Bytes all_pinned_bytes() const { return (pinned_bytes + staging_bytes).bytes().value_or(0_B); }
    [[nodiscard]] Bytes host_bytes() const { return (all_pinned_bytes() + pageable_bytes).bytes().value_or(0_B); }
};

struct Verification {
    BackendKind backend{};
    Conclusion conclusion{};
    std::string reason;      // Empty where everything held.
    std::string_view cause;  // For `unavailable`: a word for scripts.
    std::vector<std::string> notes;

    Machine machine;  // What was planned for.
    BankLaunch launch;
    BankPlan plan;
    std::optional<DeviceFacts> device;
    std::optional<Observations> observations;  // Null where nothing was allocated.

    // For a phase of its observations.
    [[nodiscard]] Measured measured_at(const Observations::Phase& phase) const;

    // For each phase that ended, and last for the moment after the experts had been moved.
    [[nodiscard]] std::vector<Measured> measured_throughout() const;

    // At the last phase that ended; but of the device, the most that it took at any time.
    [[nodiscard]] std::optional<Measured> measured() const;
};

// How far the host's figures move by themselves and by the kernel's bookkeeping. That much is always left free.
[[nodiscard]] Bytes host_margin(Bytes host_free);

// How much of the host's free memory a plan may be made for, so that the margin and the reserve outlast the load.
[[nodiscard]] Bytes host_free_to_plan_for(Bytes host_free, const Machine& machine, const Reserves& reserves,
                                          BackendKind backend);

// Sets the conclusion and its reason from the observations. It does no I/O, so every rule can be tested.
void conclude(Verification& verification);

// The plan, with planned beside measured for each pool, and the conclusion.
[[nodiscard]] std::string verification_text(const Estimate& estimate, const Verification& verification,
                                            Palette palette);
[[nodiscard]] std::string conclusion_line(const Verification& verification, Palette palette);

// All but the plan's own fields.
void write_verification(JsonWriter& json, const Verification& verification);

}  // namespace loadproof::gpu
