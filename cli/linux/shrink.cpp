#include "cli/case_or_model.hpp"
#include "cli/command.hpp"
#include "cli/flags/subject_flags.hpp"
#include "core/text.hpp"
#include "laws/quantity_laws.hpp"
#include "oracle/reading.hpp"
#include "os/interrupt.hpp"
#include "runner/campaign_report.hpp"
#include "runner/finding_store.hpp"
#include "runner/harm/harm.hpp"
#include "runner/replay.hpp"
#include "subjects/children.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::cli {
namespace {

std::string size_in_words(const cases::Case& example) {
    if (example.machine() != nullptr) return counted(cases::traits_of(example).count(), "feature") + " of a machine";
    const cases::CaseSize size = cases::size_of(example);
    return fmt::format("{}, {} and {}", counted(size.files, "file"), counted(size.layers, "layer"),
                       counted(size.tensors, "tensor"));
}

Stop nothing_to_ask(const cases::Case& example) {
    const auto reading = example.manifest() != nullptr ? cases::reading_of(*example.manifest()) : nullptr;
    if (reading && !reading->has_an_answer())
        return {Exit::undecided, "the oracle has no answer for this model: " + reading->why_no_answer};
    return {Exit::undecided,
            "this case has no answer that an estimator with this format, quantity and profile is held to"};
}

class ShrinkCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"shrink", "Cut a case or a model down, while an estimator still fails on it in the same way",
                "  loadproof shrink report.json -- ./estimate {}\n"
                "  loadproof shrink model.gguf --quantity tensor_bytes --out findings -- ./estimate {}\n"
                "  loadproof shrink report.json      # where our own estimator is wrong"};
    }

    void declare(Flags& flags) override {
        flags.text("CASE", "PATH", case_, "A case, a finding, or a MODEL to capture first");
        flags.text("--out", "DIR", out_, "Where the finding is saved (default findings)");
        flags.number("--shrink-steps", shrink_steps_, {0, UINT32_MAX}, "The most tries (default 3000)");
        for (const char* flag : {"--seed", "--cases", "--jobs"})
            flags.number(flag, unused_, {0, UINT64_MAX},
                         "Changes nothing: it is taken so that check's flags can be reused");
        subject_.declare(flags);
    }

    Ending run(Console& console) override {
        if (case_.empty()) return usage_error("give a CASE or a MODEL to shrink");
        // One step on a large model takes seconds. The store is safe from a kill, so none need be waited for.
        const subjects::ScratchFolder scratch;
        if (const auto killed = subjects::go_on_in_a_child([&scratch] { scratch.remove(); })) {
            runner::remove_drafts_of(*killed, out_);
            return std::unexpected(
                Stop(Exit::undecided, "interrupted; the smallest case so far, if there is one, is in " + out_));
        }
        ::setenv("TMPDIR", scratch.path().c_str(), 1);
        return shrink(console, scratch.path());
    }

private:
    Ending shrink(Console& console, const std::filesystem::path& scratch) {
        const cases::CaseFile file = TRY(case_or_model(case_, console));
        TRY(subject_.check_usage(&file));
        runner::FindingStore store(out_, {.before = console.program() + " replay", .after = subject_.replay_words()});
        defer_interrupts();
        SubjectFlags::Setup setup = TRY(subject_.setup(&file));
        std::erase_if(setup.properties,
                      [](const runner::Property& each) { return each.name == runner::stored_answer_name; });
        const cases::Case example = subject_.is_outside()
                                        ? laws::as_asked_outside(file.example, laws::terms_for(file, setup.subject.can))
                                        : file.example;

        runner::Isolation isolation{.scratch = scratch, .patience = subject_.patience()};
        isolation.shrink_steps =
            shrink_steps_.value_or(subject_.runs_an_engine() ? steps_to_rehearse : isolation.shrink_steps);
        const runner::Replayed replayed = runner::replay_case(setup.properties, example, isolation);
        const bool has_no_answer = cases::true_estimate(example, cases::render(example)).has_none_for("weight_bytes");
        if (replayed.properties.empty() || (has_no_answer && replayed.broken.empty()))
            return std::unexpected(nothing_to_ask(example));

        std::vector<runner::Finding> findings;
        if (!replayed.broken.empty()) {
            const auto& worst =
                *std::ranges::min_element(replayed.broken, {}, [](const auto& each) { return each.failure.fault; });
            if (worst.failure.fault == subjects::Fault::no_answer)
                return std::unexpected(Stop(Exit::undecided, worst.failure.detail));
            const runner::Property& property =
                *std::ranges::find(setup.properties, worst.property, &runner::Property::name);
            findings = {TRY(shrunk(property, example, worst.failure, isolation, store))};
            findings.front().impact = runner::Impact::of(worst.failure);
            runner::measure_harm(std::array{findings.data()}, setup.properties);
            store.settle(std::array{findings.data()});
        }
        return report(console, example, findings);
    }

    static std::expected<runner::Finding, Stop> shrunk(const runner::Property& property, const cases::Case& example,
                                                       const subjects::Failure& failure,
                                                       const runner::Isolation& isolation,
                                                       runner::FindingStore& store) {
        store.hold(runner::first_sight_of(property, example, failure));
        Console::note(fmt::format("{} with {}: {}", name_of(failure.fault), size_in_words(example), failure.detail));
        std::string shown = size_in_words(example);
        try {
            return runner::investigate(property, {example}, failure, isolation, {[&](const runner::Finding& smaller) {
                                           store.hold(smaller);
                                           const std::string size = size_in_words(smaller.example);
                                           if (size != shown) Console::note("down to " + size);
                                           shown = size;
                                       }});
        } catch (const std::exception& error) {
            return std::unexpected(Stop(Exit::undecided, fmt::format("{}; the smallest case so far is in {}",
                                                                     error.what(), store.folder().native())));
        }
    }

    static Exit report(Console& console, const cases::Case& example, const std::vector<runner::Finding>& findings) {
        return console.report(
            findings.empty() ? Exit::yes : Exit::no,
            [&] {
                if (!findings.empty()) return runner::finding_text(findings.front());
                return fmt::format("{}: it is right about these {}\n", console.palette()(Tone::good, "passed"),
                                   size_in_words(example));
            },
            [&](JsonWriter& json) {
                json.field("verdict", findings.empty() ? "passed" : "failed");
                if (!findings.empty()) runner::write_finding(json, findings.front());
                json.objects("findings", findings,
                             [&](const runner::Finding& each) { runner::write_finding(json, each); });
            });
    }

    SubjectFlags subject_;
    std::string case_;
    std::string out_ = "findings";
    std::optional<std::uint64_t> shrink_steps_;
    std::uint64_t unused_ = 0;
};

}  // namespace

std::unique_ptr<Command> shrink_command() { return std::make_unique<ShrinkCommand>(); }

}  // namespace loadproof::cli
