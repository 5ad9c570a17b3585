// The few calls to the system that are not about a model's files.
#pragma once

#include <expected>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/bytes.hpp"

namespace loadproof {

// A file's text, or the errno of the failure to read it.
using SystemText = std::expected<std::string, int>;
using ReadSystemFile = std::function<SystemText(const std::string& path)>;
using Variables = std::map<std::string, std::string, std::less<>>;

[[nodiscard]] SystemText read_system_file(const std::string& path);
[[nodiscard]] Variables environment();
[[nodiscard]] Bytes page_size();
[[nodiscard]] std::optional<Bytes> free_space_in(const char* folder);

// Each is null where there is none. A library stays loaded.
[[nodiscard]] void* load_library(const char* name);
[[nodiscard]] void* symbol_in(void* library, const char* name);

}  // namespace loadproof
