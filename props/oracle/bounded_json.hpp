#pragma once

#include <expected>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace loadproof::cases {

// Whether it is JSON that every reader takes alike: with no repeated key and no deep nesting.
[[nodiscard]] bool is_plain_json(std::string_view text, std::size_t most_keys = SIZE_MAX);

// For the files that users store. It refuses deep nesting, huge objects and repeated keys before it builds anything.
[[nodiscard]] std::expected<nlohmann::ordered_json, std::string> parse_bounded_json(std::string_view text);

}  // namespace loadproof::cases
