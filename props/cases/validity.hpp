#pragma once

#include <expected>
#include <string_view>

#include "cases/case.hpp"

namespace loadproof::cases {

// A valid case has one right answer, is small enough to render, and has no path that leaves its folder. Everything
// else in this folder takes validity for granted; the error is the rule that is broken.
[[nodiscard]] std::expected<void, std::string_view> check_validity(const Case& example);

}  // namespace loadproof::cases
