// The fixed cases with which a run starts. Chance would leave out some architecture, family or form every time.
#pragma once

#include "runner/generation.hpp"

namespace loadproof::runner {

// What each of them is drawn from. Empty for a law that has no opening.
[[nodiscard]] std::vector<cases::Recipe> opening_of(const laws::Law& law);

// It is the same under every seed. Where the law has no such case, it is an ordinary one.
[[nodiscard]] Case opening_case(const laws::Law& law, const cases::Recipe& recipe, std::uint64_t number);

}  // namespace loadproof::runner
