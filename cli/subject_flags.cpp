#include "cli/subject_flags.hpp"

#include "core/text.hpp"
#include "laws/planted/planted.hpp"
#include "outside/llama_cpp.hpp"
#include "outside/properties.hpp"
#include "runner/orphans.hpp"
#include "runner/replay.hpp"

namespace loadproof::cli {

void SubjectFlags::declare_planted(Flags& flags) {
    const auto take = [this](const std::string& name) -> Flags::Taken {
        if (const laws::PlantedBug* bug = laws::planted_bug_named(name)) {
            subject_ = bug->subject;
            planted_ = name;
            return {};
        }
        std::vector<std::string> names;
        for (const laws::PlantedBug& bug : laws::planted_bugs()) names.emplace_back(bug.name);
        return std::unexpected(fmt::format("{} is not one of {}", excerpt(name), listed(names, names.size())));
    };
    flags.add({"--planted", "BUG", "Use the reference with a known bug planted in it, such as own_files_only", take});
}

void SubjectFlags::declare(Flags& flags) {
    declare_planted(flags);
    flags.text("--judge", "PROGRAM", judge_, "Compare with llama.cpp, through this llama_cpp_judge");
    flags.trailing_command(command_);
    terms_.declare(flags);
    const auto take_tolerance = [this](const std::string& typed) {
        return tolerance_.add(tolerance_words_.emplace_back(typed));
    };
    flags.add(
        {"--tolerance", "MARGIN", "For an estimator that rounds: 1%, 4KiB, or over=1%,under=0", take_tolerance, true});
    flags.number("--refusal-exit", refusal_exit_, {1, 255}, "The exit code by which it refuses (default 3)");
    flags.seconds("--timeout", timeout_, "How long one answer may take (default 10)");
    flags.toggle("--lasting", is_lasting_, "The command is one lasting process that speaks JSON lines");
}

outside::Invocation SubjectFlags::invocation() const {
    outside::Invocation invocation{.command = command_.value_or(std::vector<std::string>())};
    invocation.timeout = timeout_.value_or(invocation.timeout);
    if (refusal_exit_) invocation.refusal_exit = static_cast<int>(*refusal_exit_);
    return invocation;
}

std::chrono::milliseconds SubjectFlags::patience() const {
    const std::chrono::milliseconds own = runner::Isolation().patience;
    return asks_another_process() ? own + (3 * invocation().time_to_start()) : timeout_.value_or(own);
}

std::expected<void, Stop> SubjectFlags::check_usage() const {
    if (!command_) {
        if (!terms_.is_any_given() && !is_lasting_ && !refusal_exit_ && tolerance_words_.empty()) return {};
        return usage_error("these flags describe another estimator: give its command after --, as in -- ./estimate {}");
    }
    if (command_->empty()) return usage_error("give the estimator's command after --");
    if (!planted_.empty() || !judge_.empty()) return usage_error("--planted and --judge cannot go with a command");
    const bool takes_a_path =
        std::ranges::any_of(*command_, [](const std::string& word) { return word.contains("{}"); });
    if (takes_a_path || is_lasting_) return {};
    return usage_error(
        "the command has no {} for the checkpoint's path; for one that speaks JSON lines, give --lasting");
}

std::expected<SubjectFlags::Trial, Stop> SubjectFlags::trial(const cases::CaseFile* stored) {
    TRY(check_usage());
    if (!judge_.empty()) {
        runner::adopt_orphans();
        return Trial{.properties = outside::judged_properties(subject_, std::make_shared<outside::LlamaCpp>(judge_))};
    }
    if (!command_) {
        Trial own{.properties = runner::properties_of(subject_)};
        if (stored != nullptr)
            own.properties.insert(own.properties.begin(), runner::stored_answer_property(subject_, *stored));
        return own;
    }
    if (!lasting_) runner::adopt_orphans();
    if (is_lasting_ && !lasting_) {
        lasting_ = outside::lasting_estimator(invocation());
        for (const std::string& word : lasting_->hello.not_understood)
            Console::note(fmt::format("the hello's {} is no format or quantity that can be asked", excerpt(word)));
    }
    const auto estimator = lasting_ ? lasting_->estimator : outside::one_shot_estimator(invocation());

    TermsFlags flags = terms_;
    if (stored != nullptr) flags.fill_in_from(stored->example, stored->law);
    Trial trial{.terms = TRY(flags.terms(lasting_ ? &lasting_->hello : nullptr))};
    if (lasting_) trial.estimator = trimmed(lasting_->hello.name + ' ' + lasting_->hello.version);
    if (lasting_) trial.not_understood = lasting_->hello.not_understood;
    trial.left_out = cases::names_of(trial.terms.front().without);
    for (outside::Terms& terms : trial.terms) {
        terms.tolerance = tolerance_;
        std::ranges::move(outside::properties_of(estimator, terms), std::back_inserter(trial.properties));
    }
    return trial;
}

std::vector<std::string> SubjectFlags::own_files() const {
    std::vector<std::string> files{judge_};
    for (const std::string& word : invocation().command)
        files.push_back(word.substr(word.starts_with('-') ? word.find('=') + 1 : 0));
    return files;
}

std::string SubjectFlags::replay_words() const {
    std::string words = planted_.empty() ? terms_.replay_words() : " --planted " + planted_;
    if (!judge_.empty()) words += " --judge " + shell_word(judge_);
    for (const std::string& margin : tolerance_words_) words += " --tolerance " + shell_word(margin);
    if (refusal_exit_) words += fmt::format(" --refusal-exit {}", *refusal_exit_);
    if (timeout_) words += fmt::format(" --timeout {}", std::chrono::duration<double>(*timeout_).count());
    if (is_lasting_) words += " --lasting";
    if (command_) words += " --";
    for (const std::string& word : invocation().command) words += ' ' + shell_word(word);
    return words;
}

}  // namespace loadproof::cli
