#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace loadproof {

// The length of the string, bracket, blank or bare word that the text starts with.
[[nodiscard]] std::size_t json_token_length(std::string_view text);

// For text that is known not to be JSON: where it goes wrong, if that is in one of the ways that people break it.
// simdjson reports no position.
[[nodiscard]] std::optional<std::string> diagnose_json(std::string_view text);

}  // namespace loadproof
