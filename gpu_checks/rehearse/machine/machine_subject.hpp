#pragma once

#include "subjects/other_process.hpp"

namespace loadproof::rehearse {

// Puts each question about a machine to a new process on that machine, since a program may well read its own only
// once. It passes the other questions on. Throws std::system_error where the machine cannot be shown.
[[nodiscard]] subjects::Ask also_about_machines(subjects::Ask about_models, subjects::Invocation invocation,
                                                bool is_lasting);

}  // namespace loadproof::rehearse
