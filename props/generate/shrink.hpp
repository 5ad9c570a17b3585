#pragma once

#include <functional>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

// A step toward the plainest case. It may change nothing, or leave the case invalid.
using Simplification = std::function<void(Case&)>;

// The steps that apply to this case, the boldest first.
[[nodiscard]] std::vector<Simplification> simplifications_of(const Case& example);

}  // namespace loadproof::cases
