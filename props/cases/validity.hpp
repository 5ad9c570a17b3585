#pragma once

#include <expected>
#include <string_view>

#include "cases/case.hpp"

#define REQUIRE(condition, rule) \
    if (!(condition)) return std::unexpected(rule)

namespace loadproof::cases {

using Validity = std::expected<void, std::string_view>;

// A valid case has one right answer, is small enough to render, and has no path that leaves its folder. Everything
// else in this folder takes validity for granted; the error is the rule that is broken.
[[nodiscard]] Validity check_validity(const Case& example);

// Its part for a case with a decoder.
[[nodiscard]] Validity check_decoder(const Case& example);

}  // namespace loadproof::cases
