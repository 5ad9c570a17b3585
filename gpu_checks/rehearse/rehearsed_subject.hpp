// Rehearsals of generated cases, for `check`.
#pragma once

#include "rehearse/rehearsal.hpp"
#include "subjects/other_process.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::rehearse {

// All of these throw std::system_error for what cannot be rehearsed at all.
[[nodiscard]] Twin twin_of(const std::string& path, const subjects::ScratchFolder& scratch);
[[nodiscard]] Rehearsal rehearse_or_give_up(const Job& job);

// Runs the command on the question's GPUs.
[[nodiscard]] subjects::Ask ask_by_rehearsal(const subjects::Invocation& invocation, Bytes ram_limit);

// The most that the command holds on one GPU with no end to its memory. It must finish.
[[nodiscard]] subjects::Capabilities::Peak rehearsed_peak_of(const cases::Case& example,
                                                             std::vector<std::string> command, Bytes ram_limit);

}  // namespace loadproof::rehearse
