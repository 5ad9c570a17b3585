#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

// A step toward the plainest case. It may change nothing, or leave the case invalid.
using Simplification = std::function<void(Case&)>;

// The steps that apply to this case, the boldest first.
[[nodiscard]] std::vector<Simplification> simplifications_of(const Case& example);

// The case after the step, if that is another valid case.
[[nodiscard]] std::optional<Case> simplified(const Case& example, const Simplification& step);

}  // namespace loadproof::cases
