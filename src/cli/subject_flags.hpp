#pragma once

#include "cli/flags.hpp"
#include "laws/subject.hpp"

namespace loadproof::cli {

// The flags that say whom `check` and `replay` hold to the laws.
class SubjectFlags {
public:
    void declare_planted(Flags& flags);

    [[nodiscard]] const laws::Subject& subject() const { return subject_; }

    // What a replay command needs after its path to mean the same subject.
    [[nodiscard]] std::string replay_words() const;

private:
    laws::Subject subject_;
    std::string planted_;
};

}  // namespace loadproof::cli
