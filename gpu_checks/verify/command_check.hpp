// Holds a rehearsal to a run of the same command on real GPUs.
#pragma once

#include "rehearse/rehearsal.hpp"
#include "verify/real_gpus.hpp"
#include "verify/verification.hpp"

namespace loadproof::gpu {

struct CommandCheck {
    Conclusion conclusion{};
    std::string reason;
    std::string_view cause;  // For `unavailable`: a word for scripts.
    std::optional<rehearse::Rehearsal> rehearsed;
    std::optional<rehearse::Rehearsal> real;
    std::vector<Bytes> driver_peaks;  // For each GPU. Empty where the driver's figure could not be had.

    // What the driver counted beyond the program's allocations.
    [[nodiscard]] std::optional<Bytes> cudas_own_on(std::size_t gpu) const;
};

// The launch's GPUs are left out, since they are the machine's. The error is the user's.
[[nodiscard]] std::expected<CommandCheck, std::string> check_command(rehearse::Job launch,
                                                                     std::optional<Bytes> reserve);

// From two runs. It does no I/O, so every rule can be tested.
void conclude(CommandCheck& check, bool was_on_stand_ins);

[[nodiscard]] std::string command_check_text(const CommandCheck& check, Palette palette);
void write_command_check(JsonWriter& json, const CommandCheck& check);

}  // namespace loadproof::gpu
