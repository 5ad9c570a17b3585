// The fixed cases with which a run starts. Chance would leave out some architecture, form or branch every time.
#pragma once

#include <variant>

#include "case_file/case_file.hpp"
#include "runner/generation.hpp"

namespace loadproof::runner {

// A case that was distilled, or what one is drawn from.
using Opener = std::variant<Case, cases::Recipe>;

// Empty for a law that has no opening.
[[nodiscard]] std::vector<Opener> opening_of(const laws::Law& law);

// It is the same under every seed. Where a recipe cannot be met, it is an ordinary case.
[[nodiscard]] Case opening_case(const laws::Law& law, const Opener& opener, std::uint64_t number);

// The lines of cases.jsonl, which bench/opening.py writes.
[[nodiscard]] std::span<const cases::CaseFile> distilled_cases();

}  // namespace loadproof::runner
