// The server takes settings from config.ini and from variables too, before it reads its flags.
#pragma once

#include <span>

#include "machine/machine.hpp"

namespace loadproof::llama_cpp {

// Each of those that bears on memory and that the command does not override, as "LLAMA_ARG_SWA_FULL" or "swa-full in
// /etc/llama.cpp/config.ini".
[[nodiscard]] std::vector<std::string> settings_left_in_force(const Inherited& inherited,
                                                              std::span<const std::string> command);

}  // namespace loadproof::llama_cpp
