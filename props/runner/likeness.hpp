// A manifest can be cut into any shape, so two guards keep a smaller one an example of the same fault.
#pragma once

#include <set>

#include "case/case.hpp"
#include "subjects/failure.hpp"

namespace loadproof::runner {

// For a failure that is no wrong count, whether the two are put in the same words, apart from their numbers and paths.
[[nodiscard]] bool have_like_words(const subjects::Failure& first, const subjects::Failure& second);

// What the reference finds wrong with a manifest. This only rules candidates out, and gives no expected answer.
class Consistency {
public:
    explicit Consistency(const cases::Case& example);

    // Whether it gets no refusal and no doubt that the first case did not get.
    [[nodiscard]] bool is_kept_by(const cases::Case& candidate) const;

private:
    std::set<std::string_view> objections_;
};

}  // namespace loadproof::runner
