#pragma once

#include <cstdint>
#include <map>

#include "generate/case_gen.hpp"
#include "runner/property.hpp"

namespace loadproof::runner {

// A case depends on nothing but these three, so any process can make it. Throws if the recipe can hardly be met.
[[nodiscard]] cases::Drawn generate_case(const laws::Law& law, std::uint64_t seed, std::uint64_t index);

// For each wanted trait that the recipe gives, the plainest case that has it, by the trait's name.
[[nodiscard]] std::map<std::string, Case> plainest_cases(const cases::Recipe& recipe, Traits wanted);

}  // namespace loadproof::runner
