// The arithmetic of an outline: whole numbers and names, with C's operators. `&` and `|` are the logical ones.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace loadproof::cases {

using Expression = std::function<std::int64_t(std::span<const std::int64_t> variables)>;
using Names = std::map<std::string, Expression, std::less<>>;

// Throws std::invalid_argument.
[[nodiscard]] Expression parse_expression(std::string_view text, const Names& names);

}  // namespace loadproof::cases
