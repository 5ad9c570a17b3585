#pragma once

#include <cstdint>
#include <map>

#include "generate/case_gen.hpp"
#include "runner/property.hpp"

namespace loadproof::runner {

// A case depends on nothing but these three, so any process can make it. Throws if the recipe can hardly be met.
[[nodiscard]] cases::Drawn generate_case(const laws::Law& law, std::uint64_t seed, std::uint64_t index);

// The same, with no extremes among them, and the randomness that it is drawn with.
[[nodiscard]] cases::Drawn ordinary_case(const laws::Law& law, std::uint64_t seed, std::uint64_t index);
[[nodiscard]] rc::Random random_for(const laws::Law& law, std::uint64_t seed, std::uint64_t index);

// It tells a case when that comes again, in any later run. JSON can hold it.
[[nodiscard]] std::uint64_t fingerprint_of(const Case& example);

// For each wanted trait that the recipe gives, the plainest case that has it, by the trait's name.
[[nodiscard]] std::map<std::string, Case> plainest_cases(const cases::Recipe& recipe, Traits wanted);

}  // namespace loadproof::runner
