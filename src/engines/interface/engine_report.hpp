#pragma once

#include "engines/interface/engine.hpp"

namespace loadproof {

// The pools, the advice and each allocation with its purpose.
void write_footprint(JsonWriter& json, const Plan& plan);

// A line that a shell takes.
[[nodiscard]] std::string command_line(const std::vector<std::string>& words);

}  // namespace loadproof
