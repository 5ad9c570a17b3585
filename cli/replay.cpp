#include "runner/replay.hpp"

#include <map>

#include "cli/command.hpp"
#include "cli/flags/fuzz_flags.hpp"
#include "cli/flags/subject_flags.hpp"
#include "core/text.hpp"
#include "laws/quantity_laws.hpp"
#include "os/interrupt.hpp"
#include "runner/campaign_report.hpp"
#include "runner/stored_case.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::cli {
namespace {

using runner::Replayed;

std::string replay_text(const std::vector<Replayed>& all, std::size_t broken_count, Palette palette) {
    std::string text;
    std::size_t skipped = 0;
    for (const Replayed& one : all) {
        const std::string held = one.properties.empty() ? "skipped" : palette(Tone::good, "held   ");
        skipped += one.properties.empty() ? 1U : 0U;
        text += fmt::format("{} {} ({})\n", one.broken.empty() ? held : palette(Tone::bad, "BROKEN "),
                            printable(one.path), printable(one.kind));
        for (const auto& [property, failure] : one.broken) {
            text += fmt::format("        {} in {}: {}\n", name_of(failure.fault), property, printable(failure.detail));
        }
    }
    std::map<std::string, std::size_t> not_asked;
    for (const Replayed& one : all) {
        for (const std::string& name : one.not_asked) ++not_asked[name];
    }
    std::vector<std::string> answers;
    answers.reserve(not_asked.size());
    for (const auto& [name, cases] : not_asked)
        answers.push_back(fmt::format("{} of {}", printable(name), counted(cases, "case")));
    if (!answers.empty()) text += fmt::format("not asked: the stored {}\n", listed(answers, answers.size()));
    return text + fmt::format("{} passed, {} failed, {} skipped\n", all.size() - broken_count - skipped, broken_count,
                              skipped);
}

void write_replayed(JsonWriter& json, const Replayed& one) {
    json.field("path", one.path)
        .field("kind", one.kind)
        .field("held", one.broken.empty())
        .field("laws", one.properties)
        .field("not_asked", one.not_asked);
    json.objects("broken", one.broken, [&](const Replayed::Broken& broken) {
        runner::write_failure(json.field("law", broken.property), broken.failure);
    });
}

// Another estimator is asked one quantity at a time, of the plain checkpoint: with no flags, cache or launch.
std::vector<std::string> answers_not_asked(const cases::CaseFile& file, cases::Layout layout,
                                           const Replayed& replayed) {
    if (file.example.machine() != nullptr) return {};
    const cases::Request& request = file.example.request;
    const bool is_of_other_files =
        request.variant || request.with_companion || (request.cache && request.cache->with_draft);
    const auto was_asked = [&](const std::string& name) {
        if (is_of_other_files || (name == "bank_bytes" && request.bank_format)) return false;
        if (name == "bank_bytes" && request.layout != layout) return false;
        return std::ranges::any_of(replayed.properties,
                                   [&name](const std::string& law) { return law.contains('.' + name + '.'); });
    };
    std::vector<std::string> names;
    for (const auto& [name, value] : file.expected.counts) {
        if (!was_asked(name)) names.push_back(name);
    }
    if (!file.expected.verdict.empty()) names.emplace_back("verdict");
    const bool is_damaged = file.example.damage || file.example.manifest() != nullptr;
    if (!file.expected.refusal.empty() && (!is_damaged || replayed.properties.empty())) names.emplace_back("refusal");
    return names;
}

bool is_about_another_estimator(const cases::CaseFile& file) {
    return std::ranges::any_of(subjects::all_quantities, [&file](const subjects::Quantity& quantity) {
        return file.law.contains(fmt::format(".{}.", quantity.name));
    });
}

class ReplayCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"replay", "Run saved cases, findings or fuzz inputs again",
                "  loadproof replay findings/undercount-subfolder -- ./estimate {}\n"
                "  loadproof replay corpus/regressions      # with no command, our own estimator is asked"};
    }

    void declare(Flags& flags) override {
        flags.texts("PATH", "PATH", paths_, "A case, a finding, a fuzz input, or a folder of them");
        flags.text("--only", "TEXT", only_, "Only the laws whose names contain this, such as stored_answer");
        flags.toggle("--fail-fast", fail_fast_, "Stop at the first case that breaks a law");
        fuzz_.declare(flags);
        subject_.declare(flags);
    }

    Ending run(Console& console) override {
        if (paths_.empty()) return usage_error("give the PATH of a case, a finding or a folder of them");
        defer_interrupts();
        const subjects::ScratchFolder scratch;
        const auto is_input = [this](const std::string& path) {
            return !subject_.is_outside() && !fuzz_.targets_for(path).empty();
        };
        const runner::Isolation isolation{.scratch = scratch.path(), .patience = subject_.patience()};
        std::vector<Replayed> all;
        for (const std::string& named : paths_) {
            for (const std::string& path : TRY(runner::case_paths_in(named, is_input))) {
                if (fail_fast_ && !all.empty() && !all.back().broken.empty()) break;
                all.push_back(TRY(replay(path, isolation)));
                all.back().path = path;
                console.progress([&] { return counted(all.size(), "case") + " replayed"; });
            }
        }
        if (std::ranges::all_of(all, [](const Replayed& one) { return one.properties.empty(); })) {
            if (!only_.empty())
                return usage_error(fmt::format("no law of these cases has {} in its name", excerpt(only_)));
            return usage_error("none of these cases is asked of an estimator with this format, quantity and profile");
        }
        if (has_met_an_outside_finding_ && !subject_.asks_another_process())
            Console::note(
                "loadproof's own estimator was asked; to ask the one that failed, give its command after --, or pass a "
                "Python function to loadproof.replay");
        const auto broken =
            static_cast<std::size_t>(std::ranges::count_if(all, [](auto& one) { return !one.broken.empty(); }));
        return console.report(
            broken == 0 ? Exit::yes : Exit::no, [&] { return replay_text(all, broken, console.palette()); },
            [&](JsonWriter& json) {
                json.field("verdict", broken == 0 ? "passed" : "failed").field("cases", all.size());
                json.objects("replayed", all, [&](const Replayed& one) { write_replayed(json, one); });
            });
    }

private:
    [[nodiscard]] std::expected<Replayed, Stop> replay(const std::string& path, const runner::Isolation& isolation) {
        if (const auto targets = fuzz_.targets_for(path); !targets.empty() && !subject_.is_outside()) {
            return fuzz::replay_input(targets, TRY(fuzz::read_input(path)), isolation);
        }
        const cases::CaseFile file = TRY(runner::read_case_file(path));
        SubjectFlags::Setup setup = TRY(subject_.setup(&file));
        std::erase_if(setup.properties, [this](const runner::Property& each) { return !each.name.contains(only_); });
        if (!subject_.is_outside()) {
            has_met_an_outside_finding_ = has_met_an_outside_finding_ || is_about_another_estimator(file);
            Replayed replayed = runner::replay_case(setup.properties, file.example, isolation);
            replayed.not_asked = file.outdated;
            if (!file.expected.none_for.empty())
                replayed.kind = "a case with no answer for " + listed(file.expected.none_for);
            return replayed;
        }

        Replayed replayed = runner::replay_case(
            setup.properties, laws::as_asked_outside(file.example, laws::terms_for(file, setup.subject.can)),
            isolation);
        if (replayed.properties.empty()) replayed.kind = "a case that is not asked of this estimator";
        replayed.not_asked = answers_not_asked(file, setup.subject.can.layout, replayed);
        replayed.not_asked.insert(replayed.not_asked.end(), file.outdated.begin(), file.outdated.end());
        return replayed;
    }

    SubjectFlags subject_;
    FuzzFlags fuzz_;
    std::vector<std::string> paths_;
    std::string only_;
    bool fail_fast_ = false;
    bool has_met_an_outside_finding_ = false;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace loadproof::cli
