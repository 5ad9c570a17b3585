#include "cli/command.hpp"
#include "cli/flags/launch_flags.hpp"
#include "cli/flags/model_flags.hpp"
#include "cli/flags/plan_flags.hpp"
#include "cli/flags/subject_flags.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "report/json_report.hpp"
#include "runner/save_finding.hpp"
#include "runner/stored_case.hpp"
#include "subjects/trial.hpp"
#include "verify/command_check.hpp"
#include "verify/generated.hpp"
#include "verify/verification.hpp"

namespace loadproof::cli {
namespace {

using gpu::Conclusion;

Exit report_one(Console& console, const Estimate& estimate, const gpu::Verification& verification) {
    return console.report(
        exit_for(tone_of(verification.conclusion)),
        [&] { return gpu::verification_text(estimate, verification, console.palette()); },
        [&](JsonWriter& json) {
            gpu::write_verification(json, verification);
            write_plan(json, estimate, verification.plan);
        });
}

std::string generated_text(const std::vector<gpu::VerifiedCase>& all, const std::optional<runner::Finding>& finding,
                           Palette palette) {
    std::string text = fmt::format("{:>4}  {:<7}{:>12}{:>12}{:>12}{:>12}{:>7}\n", "plan", "edge", "device", "measured",
                                   "host", "measured", "pinned");
    for (std::size_t i = 0; i < all.size(); ++i) {
        const gpu::Verification& one = all[i].verification;
        const gpu::Measured measured = one.measured().value_or(gpu::Measured{});
        const auto need = [&one](Place place) {
            const Pool& pool = one.plan.pool_for(place);
            return pool.is_unified ? "unified" : in_binary_units(pool.need);
        };
        text +=
            fmt::format("{:>4}  {:<7}{:>12}{:>12}{:>12}{:>12}{:>7}  {}\n", i + 1, all[i].edge, need(bank_device),
                        measured.device_bytes ? in_binary_units(*measured.device_bytes) : "-", need(pageable_memory),
                        in_binary_units(measured.host_bytes()), measured.registrations, name_of(one.conclusion));
    }
    text += '\n' + gpu::conclusion_line(all.back().verification, palette);
    return finding ? text + fmt::format("saved; to see it again: {}\n", printable(finding->replay_command)) : text;
}

class VerifyCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"verify", "Hold a plan, or the rehearsal of a command, to a real GPU",
                "  loadproof verify model.gguf --pin-budget 15GiB\n"
                "  loadproof verify model.gguf --backend host --pin-budget 15GiB      # with no GPU\n"
                "  loadproof verify --generated 30 --seed 1\n"
                "  loadproof verify model.gguf -- llama-server -m {} -c 65536"};
    }

    void declare(Flags& flags) override {
        model_.declare(flags);
        declare_engine(flags, engine_);
        launch_.declare(flags);
        flags.choice<gpu::BackendKind>("--backend", backend_, gpu::backend_names,
                                       "A GPU (default), or only the host's pools, with mlock");
        flags.number("--generated", generated_, {1, 1'000'000}, "Verify this many generated plans, in place of MODEL");
        flags.number("--seed", seed_, {0, Bytes::limit - 1}, "For --generated (default 1)");
        flags.text("--out", "DIR", out_, "Where a refuted generated plan is saved (default findings)");
        flags.text("--case", "CASE", case_, "Verify a saved case with its launch, in place of MODEL");
        subject_.declare_planted(flags);
        command_.declare(flags);
        flags.note_given(given_);
    }

    Ending run(Console& console) override {
        if (command_.has_a_command()) return verify_command(console);
        if (command_.is_any_given())
            return usage_error("--timeout, --ram-limit and --verbose go with a command after --");
        if (std::ranges::count(std::array{model_.names_a_model(), generated_.has_value(), !case_.empty()}, true) != 1) {
            return usage_error("give one of MODEL, --table FILE, --case CASE and --generated N");
        }
        if (!model_.names_a_model() && model_.cache().is_any_given())
            return usage_error("the cache's flags go with MODEL or --table");
        if (model_.is_remote())
            return usage_error("verify reads every expert, so download the model first; plan needs no download");
        gpu::VerifySetup setup{.backend = backend_,
                               .device_number = launch_.device_number(),
                               .stated = TRY(launch_.stated_machine()),
                               .launch = launch_.launch(model_.cache().launch()),
                               .parts = subject_.parts(),
                               .show = [&console](const auto& line) { console.progress(line); }};
        if (!setup.stated.has_device() && (backend_ == gpu::BackendKind::cuda || generated_)) {
            return usage_error("--device none needs --backend host and a model");
        }
        defer_interrupts();
        if (generated_) return verify_generated(console, setup);
        if (!case_.empty()) {
            const cases::Case example = TRY(runner::read_one_case(case_)).example;
            if (example.launch) setup.launch = launch_.launch(subjects::bank_launch_for(*example.launch));
            const gpu::VerifiedCase verified = TRY(gpu::verify_case(example, setup));
            return report_one(console, verified.estimate, verified.verification);
        }
        const auto [source, estimate] = TRY(model_.estimate());
        gpu::Verifier verifier(setup.backend, setup.device_number);
        return report_one(
            console, estimate,
            TRY(std::move(verifier).verify(*source, estimate, setup.stated, setup.launch, setup.parts, setup.show)));
    }

private:
    Ending verify_command(Console& console) {
        for (const std::string& flag : given_) {
            if (!has_word("MODEL --with --variant --reserve --timeout --ram-limit --verbose --http-timeout", flag))
                return usage_error(flag + " is about a plan, and does not go with a command");
        }
        const rehearse::Launch launch = TRY(command_.launch(model_.as_typed(), console));
        const auto check = gpu::check_command(launch, launch_.launch().reserves.device);
        if (!check) return usage_error(check.error());
        return console.report(
            exit_for(tone_of(check->conclusion)), [&] { return gpu::command_check_text(*check, console.palette()); },
            [&](JsonWriter& json) { gpu::write_command_check(json, *check); });
    }

    // It stops at the first plan that does not hold, since after an error the driver's state proves nothing.
    Ending verify_generated(Console& console, const gpu::VerifySetup& setup) const {
        runner::check_can_save_in(out_);
        std::vector<gpu::VerifiedCase> all;
        while (all.size() < *generated_ && (all.empty() || has_held(all.back().verification.conclusion))) {
            console.progress([&] { return fmt::format("plan {} of {}", all.size() + 1, *generated_); });
            all.push_back(TRY(gpu::verify_generated(seed_.value_or(1), all.size(), setup)));
        }
        const gpu::Verification& last = all.back().verification;
        std::optional<runner::Finding> finding;
        if (last.conclusion == Conclusion::refuted) {
            finding = {.property = "verify",
                       .statement = "an admitted plan can be allocated, and takes no more than it was charged",
                       .example = all.back().example,
                       .failure = {.fault = subjects::Fault::violation, .detail = last.reason},
                       .origin = runner::Finding::Origin::device};
            runner::save_finding(
                *finding, out_,
                {.before = fmt::format("{} verify --backend {} --case", console.program(), name_of(backend_)),
                 .after = subject_.replay_words()});
        }
        return console.report(
            exit_for(tone_of(last.conclusion)), [&] { return generated_text(all, finding, console.palette()); },
            [&](JsonWriter& json) {
                gpu::write_verification(json, last);
                json.field("seed", seed_.value_or(1));
                json.object_or_null("finding", finding, [](JsonWriter& fields, const runner::Finding& saved) {
                    fields.field("path", saved.path).field("replay", saved.replay_command);
                });
                json.objects("plans", all, [&](const gpu::VerifiedCase& one) {
                    gpu::write_verification(json.field("edge", one.edge), one.verification);
                    write_pools(json, one.verification.plan);
                });
            });
    }

    ModelFlags model_;
    std::string engine_;
    PlanFlags launch_;
    SubjectFlags subject_;
    LaunchFlags command_;
    std::vector<std::string> given_;
    gpu::BackendKind backend_ = gpu::BackendKind::cuda;
    std::optional<std::uint64_t> generated_;
    std::optional<std::uint64_t> seed_;
    std::string out_ = "findings";
    std::string case_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace loadproof::cli
