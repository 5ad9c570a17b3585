#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case_file/case_file.hpp"
#include "cli/terms_flags.hpp"
#include "outside/estimator.hpp"
#include "runner/property.hpp"

namespace loadproof::cli {

// The flags that say whom `check` and `replay` hold to the laws: the reference, a planted bug, or a command.
class SubjectFlags {
public:
    struct Trial {
        std::vector<runner::Property> properties;
        std::string estimator;  // A lasting one's name and version.
        std::vector<std::string> left_out;
        std::vector<std::string> not_understood;
        std::vector<outside::Terms> terms;
    };

    void declare_planted(Flags& flags);
    void declare(Flags& flags);

    [[nodiscard]] const laws::Subject& subject() const { return subject_; }
    [[nodiscard]] bool is_outside() const { return command_.has_value(); }
    [[nodiscard]] bool asks_another_process() const { return is_outside() || !judge_.empty(); }

    // How long a worker may take over one case.
    [[nodiscard]] std::chrono::milliseconds patience() const;

    // Starts a lasting process, if it is one. A stored case fills in what the flags leave open.
    [[nodiscard]] std::expected<Trial, Stop> trial(const cases::CaseFile* stored = nullptr);

    // The words that may name files which the subject is made of.
    [[nodiscard]] std::vector<std::string> own_files() const;

    // What a replay command needs after its path to mean the same subject.
    [[nodiscard]] std::string replay_words() const;

private:
    [[nodiscard]] outside::Invocation invocation() const;
    [[nodiscard]] std::expected<void, Stop> check_usage() const;

    laws::Subject subject_;
    std::string planted_;
    std::string judge_;

    TermsFlags terms_;
    std::optional<std::vector<std::string>> command_;
    bool is_lasting_ = false;
    std::optional<std::uint64_t> refusal_exit_;
    std::optional<std::chrono::milliseconds> timeout_;
    outside::Tolerance tolerance_;
    std::vector<std::string> tolerance_words_;
    std::optional<outside::Lasting> lasting_;
};

}  // namespace loadproof::cli
