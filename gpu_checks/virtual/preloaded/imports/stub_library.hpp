#pragma once

#include <map>
#include <string>

namespace loadproof::stand_in {

using Call = int (*)();

// Makes a shared library in memory, and loads it for all to see. It has no code: each of its symbols is the address of
// a call that is loaded already. With an empty `soname` it stands for no file. False if that fails.
[[nodiscard]] bool load_stub_library(const std::string& soname, const std::map<std::string, Call>& calls);

// The C library's own.
[[nodiscard]] void* next_dlopen(const char* file, int mode);

}  // namespace loadproof::stand_in
