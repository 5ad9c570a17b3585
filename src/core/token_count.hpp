#pragma once

#include "core/text.hpp"

namespace loadproof {

// "8192", or "128k" for 131,072.
[[nodiscard]] inline std::optional<std::uint64_t> parse_tokens(std::string_view typed) {
    const std::uint64_t unit = typed.ends_with('k') || typed.ends_with('K') ? 1024 : 1;
    const auto number = parse_digits(typed.substr(0, typed.size() - (unit > 1 ? 1 : 0)));
    return number && *number <= UINT64_MAX / unit ? std::optional(*number * unit) : std::nullopt;
}

}  // namespace loadproof
