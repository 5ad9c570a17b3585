#pragma once

#include "runner/finding.hpp"

namespace loadproof::runner {

// Asks another estimator about published models in the way that each finding's case is asked, and notes the worst.
// A model that another of the findings would fail too is used only where there is no other.
void measure_harm(std::span<Finding* const> findings, std::span<const Property> properties);

}  // namespace loadproof::runner
