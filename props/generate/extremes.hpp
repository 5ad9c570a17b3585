#pragma once

#include "generate/recipe.hpp"

namespace loadproof::cases {

// Chance would seldom reach the largest and oddest checkpoints that exist, so they are not left to it. Each of these
// cases is plain but for one count, size, length, depth or name. The first 200 indexes have them all, and later ones
// come round to them again. Null for most indexes, and where the recipe leaves that extreme out.
[[nodiscard]] std::optional<Case> extreme_case(const Recipe& recipe, std::uint64_t index);

}  // namespace loadproof::cases
