// The laws of the warnings that a launch may need more than the figure.

#include <algorithm>

#include "oracle/true_report.hpp"

namespace loadproof::laws {
namespace {

Outcome doubts_are_true(const Subject& subject, const Case& example) {
    const Estimate estimate = TRY(answered(Trial(subject.parts.value(), example).estimate()));
    const std::vector<Doubt> raised = doubts_among(estimate.warnings);
    const cases::TrueWarnings truth = cases::true_doubts(example);
    for (const std::string_view name : doubt_names) {
        const bool is_raised = std::ranges::count(raised, doubt_named(name)) > 0;
        if (truth.due.contains(name) && !is_raised) return fail(Fault::violation, "it did not raise {}", name);
        if (is_raised && !truth.due.contains(name) && !truth.allowed.contains(name))
            return fail(Fault::violation, "it raised {} without cause", name);
    }
    return {};
}

Outcome doubts_withhold_the_yes(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const Estimate estimate = TRY(answered(trial.estimate()));
    const auto verdict_accepting = [&](std::vector<Doubt> accepted) -> std::expected<Verdict, Failure> {
        BankLaunch launch = bank_launch_for(*example.launch);
        if (estimate.banks_status == BanksStatus::unsized) launch.experts = Experts::device;
        launch.accepted = std::move(accepted);
        return TRY(answered(subject.parts->plan(estimate, machine_for(*example.launch), launch))).verdict;
    };

    const std::vector<Doubt> all = bank_launch_for(*example.launch).accepted;
    const std::vector<Doubt> raised = doubts_among(estimate.warnings);
    const Verdict by_sizes = TRY(verdict_accepting(all));
    for (const Doubt left_out : all) {
        std::vector<Doubt> others = all;
        std::erase(others, left_out);
        const bool withholds = by_sizes == Verdict::fits && std::ranges::count(raised, left_out) > 0;
        const Verdict due = withholds ? Verdict::undecided : by_sizes;
        if (const Verdict got = TRY(verdict_accepting(others)); got != due) {
            return fail(Fault::violation, "with all but {} accepted, the verdict should be {}, but it gave {}",
                        name_of(left_out), name_of(due), name_of(got));
        }
    }
    return {};
}

}  // namespace

std::vector<Law> doubt_laws() {
    using enum cases::Format;
    const std::vector formats{safetensors, safetensors, safetensors, gguf};
    Recipe sized{.formats = formats, .cache = Recipe::Cache::sometimes};
    Recipe launched = sized;
    launched.has_launch = true;
    return {
        {"doubts.exact",
         "each doubt is raised where it has cause, and nowhere else",
         sized,
         doubts_are_true,
         {"adapter_is_a_model", Fault::violation}},
        {"doubts.withhold_the_yes",
         "a doubt turns fits into undecided until that very one is accepted",
         launched,
         doubts_withhold_the_yes,
         {"one_accept_for_all", Fault::violation}},
    };
}

}  // namespace loadproof::laws
