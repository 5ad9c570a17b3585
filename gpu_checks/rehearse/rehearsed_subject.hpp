// Rehearsals of generated cases, for `check`.
#pragma once

#include "rehearse/rehearsal.hpp"
#include "subjects/deployment.hpp"
#include "subjects/other_process.hpp"

namespace loadproof::rehearse {

// Runs the command on the question's GPUs. One that cannot be rehearsed at all throws std::system_error.
[[nodiscard]] subjects::Ask ask_by_rehearsal(const subjects::Invocation& invocation, Bytes ram_limit);

// The most that the command holds on one GPU with no end to its memory. It must finish.
[[nodiscard]] subjects::Capabilities::Peak rehearsed_peak_of(const cases::Case& example,
                                                             std::vector<std::string> command, Bytes ram_limit);

// Runs each plan's command with this server, on cards with no end to their memory, so that a plan which is denied shows
// its allocations too.
[[nodiscard]] subjects::Observe observe_by_rehearsal(const std::string& server, Limits limits);

}  // namespace loadproof::rehearse
