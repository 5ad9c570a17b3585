#pragma once

#include "laws/law.hpp"
#include "oracle/truth.hpp"

namespace loadproof::laws {

// An undercount or an overcount, unless the two are equal.
[[nodiscard]] Outcome compare_count(std::string_view name, std::uint64_t expected, std::uint64_t got);

// Whether a refusal may be about one of the questions that the answer has none for.
[[nodiscard]] bool is_beyond_the_oracle(const cases::Answer& expected, std::string_view refusal);

// Holds `got` to all that `expected` says, undercounts first. It may say more: a stored answer can be partial.
[[nodiscard]] Outcome compare_answer(const cases::Answer& expected, const cases::Answer& got);

// The same, and it may say no more.
[[nodiscard]] Outcome compare_whole_answer(const cases::Answer& expected, const cases::Answer& got);

// For the laws that need no truth: a change that must not matter to this quantity.
[[nodiscard]] Outcome unchanged_by(const Subject& subject, const Case& example, const Case& changed,
                                   std::string_view quantity);

[[nodiscard]] std::unexpected<Failure> refused_wrongly(const Reply& reply);

// The law that most others refine: the subject's estimate is the truth, be that a number or a refusal.
[[nodiscard]] Outcome estimate_is_true(const Subject& subject, const Case& example);

// The same, with the plan.
[[nodiscard]] Outcome plan_is_true(const Subject& subject, const Case& example);

}  // namespace loadproof::laws
