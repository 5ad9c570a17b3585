// The lines that an estimator is held to about GPUs, and machines on either side of them.
#pragma once

#include "engines/workload.hpp"
#include "subjects/subject.hpp"

namespace loadproof::laws {

using Gpus = std::vector<std::uint64_t>;  // Each one's memory.

class Bounds {
public:
    // The case is one that can be served.
    Bounds(const cases::Case& example, const subjects::Capabilities& can);

    // No estimator may count less, over all GPUs.
    [[nodiscard]] std::uint64_t least() const { return least_; }
    [[nodiscard]] std::string least_in_words() const;

    // For an estimator that is not below that line. It shows too little where a rehearsal was to raise it, and failed.
    [[nodiscard]] subjects::Outcome held() const;

    // On the busiest GPU: all that it needs with CUDA's reserve, and the most that an estimator may ask for.
    [[nodiscard]] std::uint64_t enough() const { return enough_; }
    [[nodiscard]] std::uint64_t most() const { return most_; }

    [[nodiscard]] Gpus each_with(std::uint64_t bytes) const {
        Gpus gpus(serving_.gpus, bytes);
        return gpus;
    }

    // They fall short of the least, in the way that the case says.
    [[nodiscard]] Gpus too_small() const;

    // They are at the upper line, and would do without its margin. They are alike unless the case says otherwise.
    [[nodiscard]] Gpus ample() const;
    [[nodiscard]] Gpus sufficient() const;

private:
    [[nodiscard]] Gpus in_turn(Gpus gpus) const;
    [[nodiscard]] Gpus short_of_the_least() const;
    [[nodiscard]] std::uint64_t with_the_margin(std::uint64_t bytes) const;
    [[nodiscard]] Gpus sharing(std::uint64_t bytes) const { return each_with(bytes / serving_.gpus); }
    [[nodiscard]] Gpus with_a_useless_card() const;
    [[nodiscard]] Gpus with_stranded_memory() const;
    [[nodiscard]] std::uint64_t less_the_margin(std::uint64_t bytes) const;

    cases::Serving serving_;
    subjects::Tolerance tolerance_;
    Needs needs_;
    bool has_a_tail_;  // It may borrow a cache from another GPU, so its need depends on the split.
    bool is_rehearsed_ = false;
    std::optional<std::string> why_not_rehearsed_;
    std::uint64_t least_ = 0;
    std::uint64_t enough_ = 0;
    std::uint64_t most_ = 0;
};

}  // namespace loadproof::laws
