#pragma once

#include <rapidcheck/Gen.h>
#include <rapidcheck/Random.h>

#include "generate/recipe.hpp"

// Cases from RapidCheck's randomness, and how they shrink. The choices shrink first, so that what was drawn from other
// values, such as a machine from its model's need, follows them. The case's own fields come after.
namespace loadproof::cases {

struct Choice {
    Site site;
    std::uint64_t value = 0;
};

struct Drawn {
    Case example;
    std::vector<Choice> choices;  // None for a stored case.
    std::uint32_t discards = 0;   // Attempts that came out invalid or off the recipe.
};

// Null if the recipe can hardly be met.
[[nodiscard]] std::optional<Drawn> draw_from(rc::Random random, const Recipe& recipe,
                                             std::uint32_t most_attempts = 2000);

// For a law as a plain RapidCheck property.
[[nodiscard]] rc::Gen<Case> cases_of(const Recipe& recipe);

// The plainest case within reach that the recipe admits and that `still_fails`, asking that at most `budget` times.
// RapidCheck's own loop takes the same steps, but has no budget and lets a shrink slide to another failure.
[[nodiscard]] Case shrink_case(Drawn failing, const Recipe& recipe, std::uint64_t budget,
                               const std::function<bool(const Case&)>& still_fails);

// How RapidCheck prints a counterexample: as a file that `loadproof replay` takes.
void showValue(const Case& example, std::ostream& out);

}  // namespace loadproof::cases
