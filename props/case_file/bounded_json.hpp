#pragma once

#include <expected>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace loadproof::cases {

// For the files that users store. It refuses deep nesting, huge objects and repeated keys before it builds anything.
[[nodiscard]] std::expected<nlohmann::ordered_json, std::string> parse_bounded_json(std::string_view text);

}  // namespace loadproof::cases
