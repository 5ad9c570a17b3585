// The variables under which an engine runs.
#pragma once

#include <filesystem>

#include "subjects/children.hpp"

namespace loadproof::rehearse {

// It tells nobody of itself, downloads no weights, and finds its other ranks on loopback.
void keep_it_to_itself(subjects::Program& program);

// What is compiled for a virtual GPU would not run on a real one, and its timings are made up. So the caches are in a
// folder of ours, which lasts from one rehearsal to the next. Where that cannot be written, it is in `scratch`.
void give_it_our_caches(subjects::Program& program, const std::filesystem::path& scratch);

// A word such as that of `env NAME=VALUE` would outrank the variable.
void insist_on(subjects::Program& program, const std::string& variable, const std::string& value);

}  // namespace loadproof::rehearse
