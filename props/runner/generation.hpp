#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "runner/property.hpp"

// Where RapidCheck comes in: its splittable Random feeds the generators, and its Shrinkable is the tree that is walked.
// Its own test loop is not used, since that has no budget and lets a shrink slide to another failure.
namespace loadproof::runner {

struct Generated {
    Case example;
    std::uint32_t discards = 0;  // Attempts that came out invalid or off the recipe.
};

// A case depends on nothing but these three, so any process can make it. Throws if the recipe can hardly be met.
[[nodiscard]] Generated generate_case(const Property& property, std::uint64_t seed, std::uint64_t index);

// The plainest case within reach that the recipe admits and that `still_fails`, asking that at most `budget` times.
[[nodiscard]] Case shrink_case(const Case& failing, const cases::Recipe& recipe, std::uint64_t budget,
                               const std::function<bool(const Case&)>& still_fails);

// For each wanted trait that the recipe gives, the plainest case that has it, by the trait's name.
[[nodiscard]] std::map<std::string, Case> plainest_cases(const cases::Recipe& recipe, Traits wanted);

}  // namespace loadproof::runner
