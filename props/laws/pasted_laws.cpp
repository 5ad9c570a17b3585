// The laws of a server's command.
#include <fmt/core.h>

#include "core/text.hpp"
#include "laws/compare.hpp"
#include "laws/engine_laws.hpp"
#include "pasted/command_plan.hpp"

namespace loadproof::laws {
namespace {

CommandPlanner planner_like(const Deployed& deployed) {
    return {deployed.estimate.get(), deployed.request, deployed.machine, deployed.reserves};
}

// Null where the words are a usage error, or the model is refused with them.
std::optional<CommandPlan> plan_of_words(const Words& words, const CommandPlanner& planner) {
    const auto command = read_sound_command(words, {});
    if (!command || !planner.check_use(*command)) return std::nullopt;
    Result<CommandPlan> planned = planner.plan(*command);
    return planned ? std::optional(*std::move(planned)) : std::nullopt;
}

Outcome its_change_fits(const CommandPlan& planned, const CommandPlanner& planner) {
    if (!planned.change) return {};
    const std::optional<CommandPlan> changed = plan_of_words(planned.change->command, planner);
    if (changed && changed->plan.verdict == Verdict::fits) return {};
    return fail(Fault::violation, "it offered {}, which does not fit", separated(planned.change->command, " "));
}

}  // namespace

Outcome pastes_back(Deployer& deployer, const Deployed& deployed) {
    CommandPlanner planner = planner_like(deployed);
    // A command's draft is read before its projector, and a case has them the other way round.
    std::optional<Estimate> draft_first;
    if (planner.request.companions.size() == 2 && deployer.trial().example().request.with_companion) {
        std::ranges::reverse(planner.request.companions);
        planner.estimate =
            &draft_first.emplace(TRY(answered(estimate_model(deployer.trial().source(), planner.request))));
    }
    const std::optional<CommandPlan> pasted = plan_of_words(deployed.command, planner);
    if (!pasted) return fail(Fault::false_refusal, "its own command has no plan: {}", separated(deployed.command, " "));
    if (!pasted->unplanned.empty())
        return fail(Fault::violation, "in its own command, {}", pasted->unplanned.front().why);
    if (deployed.plan.verdict == Verdict::fits && pasted->plan.verdict != Verdict::fits &&
        deployed.plan.doubts == pasted->plan.doubts)
        return fail(Fault::violation, "it fits, and its own command is {}", name_of(pasted->plan.verdict));
    Deployed again = deployed;
    again.plan = pasted->plan;
    for (const Purpose purpose : {Purpose::weights, Purpose::compute, Purpose::scratch, Purpose::checkpoints}) {
        if (again.bytes_for(purpose) != deployed.bytes_for(purpose))
            return fail(Fault::violation, "its own command gives other {}", name_of(purpose));
    }
    return its_change_fits(*pasted, planner);
}

Outcome no_flag_is_ignored(const Deployed& deployed, const Words& more_words) {
    Words words = deployed.command;
    words.insert(words.end(), more_words.begin(), more_words.end());
    const CommandPlanner planner = planner_like(deployed);
    const std::optional<CommandPlan> pasted = plan_of_words(words, planner);
    if (!pasted) return {};
    const auto is_unknown = [](const TypedFlag& flag) { return flag.row == nullptr && !flag.name.empty(); };
    const bool is_in_doubt =
        !pasted->unplanned.empty() || std::ranges::any_of(read_command(words, {}).typed, is_unknown);
    if (is_in_doubt && pasted->plan.verdict == Verdict::fits)
        return fail(Fault::fail_open, "it fits, with a flag that has no rule");
    return its_change_fits(*pasted, planner);
}

}  // namespace loadproof::laws
