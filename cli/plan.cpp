#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/flags/engine_flags.hpp"
#include "cli/flags/machine_file_flag.hpp"
#include "cli/flags/pasted_command.hpp"
#include "cli/variants.hpp"
#include "core/text.hpp"
#include "engines/engine_report.hpp"
#include "pasted/command_plan.hpp"
#include "report/text_report.hpp"
#include "verify/probe.hpp"

namespace loadproof::cli {
namespace {

// A rehearsal runs the engine's Linux build, and WSL has each of Windows' drives under /mnt.
std::string as_wsl_has_it(std::string word) {
    if (word.ends_with("llama-server.exe")) return "llama-server";
    const std::string drive = lower_case(word.substr(0, 3));
    const bool is_on_a_drive =
        drive.size() == 3 && drive[0] >= 'a' && drive[0] <= 'z' && (drive.ends_with(":/") || drive.ends_with(":\\"));
    if (!is_on_a_drive) return word;
    std::ranges::replace(word, '\\', '/');
    return fmt::format("/mnt/{}{}", drive[0], word.substr(2));
}

class PlanCommand final : public Command {
public:
    explicit PlanCommand(const EngineEntry& engine) : launch_(engine) {}

    [[nodiscard]] Help help() const override {
        std::vector<std::string> examples;
        for (const EngineEntry& engine : all_engines())
            examples.push_back(fmt::format("  loadproof plan --engine {} {}", engine.name, engine.example));
        examples.emplace_back(
            "  loadproof plan --gpu rtx3090 -- llama-server -hf owner/name:Q4_K_M -c 32768 --jinja -ot exps=CPU");
        return {"plan", "Place a model on a machine as an engine would, and admit or deny the launch",
                separated(examples, "\n")};
    }

    void declare(Flags& flags) override {
        launch_.declare_sizing(flags);
        launch_.declare_launch(flags);
        machine_file_.declare(flags);
        flags.trailing_command(command_);
        flags.note_given(given_);
    }

    Ending run(Console& console) override {
        TRY(machine_file_.read_into(launch_.machine_flags()));
        if (command_) return plan_a_command(console);
        const Machine stated = TRY(launch_.stated_machine());
        const ModelQuery query = TRY(launch_.query());
        if (query.model.empty()) return usage_error("give a MODEL, or a server's command after --");
        const Machine machine = launch_.entry().needs_cuda
                                    ? TRY(as_usage(gpu::with_all_gpus_probed(stated, launch_.machine_flags())))
                                    : gpu::with_one_gpu_probed(stated, launch_.machine_flags());
        TRY(as_usage(launch_.engine().check_use(&machine)));
        if (query.request.variant == all_variants) {
            return report_variants(console, query, [&](const ModelQuery& each) -> std::expected<VariantAnswer, Stop> {
                const Estimate estimate = TRY(estimate_anywhere(each)).estimate;
                const EnginePlan planned = TRY(launch_.plan(estimate, each, machine));
                return VariantAnswer::of(estimate, planned.plan,
                                         planned.context > 0 ? std::optional(planned.context) : std::nullopt);
            });
        }
        const Estimate estimate = TRY(estimate_anywhere(query)).estimate;
        return report(console, TRY(launch_.plan(estimate, query, machine)), query);
    }

private:
    // The command says all that is the engine's, so only the flags of a machine go with it.
    [[nodiscard]] std::expected<void, Stop> check_the_flags_beside(const ServerCommand& command) const {
        if (command.engine != &launch_.entry())
            return usage_error(
                fmt::format("the command is {}'s, and --engine names {}", command.engine->name, launch_.entry().name));
        MachineFlags machine;
        Flags of_a_machine;
        machine.declare(of_a_machine);
        for (const std::string& word : given_) {
            const std::string flag = word.substr(0, word.find('='));
            if (flag == "MODEL") return usage_error("the command names its own models, so give no MODEL");
            const bool is_the_engines = flag == "--device" && !launch_.machine_flags().device;
            if (is_the_engines ||
                (of_a_machine.named(flag) == nullptr && !has_word("--engine --machine --accept --http-timeout", flag)))
                return usage_error(flag + " does not go with a command after --; put the server's own flag in that");
        }
        return {};
    }

    Ending plan_a_command(Console& console) const {
        const ServerCommand command = TRY(read_pasted(*command_));
        TRY(check_the_flags_beside(command));
        CommandPlanner planner{
            .machine = TRY(machine_for(command, TRY(launch_.stated_machine()), launch_.machine_flags())),
            .reserves = launch_.machine_flags().reserves};
        std::ranges::copy_if(given_, std::back_inserter(planner.more_flags),
                             [](const std::string& word) { return word.starts_with("--accept="); });
        TRY(as_usage(planner.check_use(command)));
        const ModelQuery query = TRY(with_the_models_of(command, TRY(launch_.query())));
        const Estimate estimate = TRY(estimate_anywhere(query)).estimate;
        planner.estimate = &estimate;
        planner.request = query.request;
        return report(console, TRY(planner.plan(command)), {});
    }

    Ending report(Console& console, const EnginePlan& planned, const ModelQuery& query) const {
        Words rehearsal = rehearsal_of(planned, query);
        if (!command_) rehearsal = console.secrets().hidden_in(rehearsal);  // A command's are hidden already.
        return console.report(
            exit_for(tone_of(planned.plan.verdict)),
            [&] {
                const std::string next = fmt::format("\nTo settle it{}:\n{}", runs_on_windows ? ", in WSL" : "",
                                                     quoted_words(rehearsal, System::linux));
                return planned.text(console.palette()) + (rehearsal.empty() ? "" : next);
            },
            [&](JsonWriter& json) {
                planned.write(json.field("verdict", name_of(planned.plan.verdict)));
                if (!rehearsal.empty()) json.field("rehearse", rehearsal);
            });
    }

    // Empty unless it would settle the plan.
    [[nodiscard]] Words rehearsal_of(const EnginePlan& planned, const ModelQuery& query) const {
        if (planned.rehearsal.empty()) return {};
        Words words{"loadproof", "rehearse"};
        if (!query.model.empty()) words.push_back(query.model);
        if (!query.request.variant.empty()) words.insert(words.end(), {"--variant", query.request.variant});
        for (const std::string& companion : query.companions) words.insert(words.end(), {"--with", companion});
        const std::size_t gpus = std::max<std::size_t>(planned.plan.gpus_with_a_pool(), 1);
        std::ranges::move(launch_.machine_flags().words_for_the_gpus(gpus), std::back_inserter(words));
        std::ranges::move(machine_file_.words(), std::back_inserter(words));
        words.emplace_back("--");
        words.insert(words.end(), planned.rehearsal.begin(), planned.rehearsal.end());
        std::ranges::transform(words, words.begin(), as_wsl_has_it);
        return words;
    }

    EngineFlags launch_;
    MachineFileFlag machine_file_;
    std::optional<Words> command_;
    Words given_;
};

}  // namespace

std::unique_ptr<Command> plan_command(const EngineEntry& engine) { return std::make_unique<PlanCommand>(engine); }

}  // namespace loadproof::cli
