#pragma once

#include <functional>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

// A step toward the plainest case. It may change nothing, or leave the case invalid.
using Simplification = std::function<void(Case&)>;

// The steps that apply to this case, the boldest first.
[[nodiscard]] std::vector<Simplification> simplifications_of(const Case& example);

// Its part for a machine.
[[nodiscard]] std::vector<Simplification> simplifications_of(const PhysicalMachine& machine);

// Its part for a manifest.
[[nodiscard]] std::vector<Simplification> simplifications_of_files(const Manifest& manifest);

}  // namespace loadproof::cases
