#pragma once

#include <span>

namespace loadproof {

// A counter for each edge of the estimator's code. Only the `measure` preset has them.
[[nodiscard]] std::span<char>& edge_counters();

}  // namespace loadproof
