#include "pasted/command_plan.hpp"

#include <cmath>

#include "engines/engine_report.hpp"
#include "engines/weights_alone.hpp"

namespace loadproof {
namespace {

using TypedFlags = std::vector<TypedFlag>;

std::expected<std::unique_ptr<Engine>, std::string> engine_for(const ServerCommand& command,
                                                               const CommandPlanner& planner) {
    std::unique_ptr<Engine> engine = command.engine->make();
    Flags flags;
    engine->declare_sizing(flags);
    engine->declare_launch(flags);
    TRY(flags.take_all(command.flags));
    TRY(flags.take_all(planner.more_flags));
    engine->stand_for(command);
    TRY(engine->check_use(&planner.machine));
    return engine;
}

Bearing most_unplanned_in(std::span<const Unplanned> unplanned) {
    return unplanned.empty() ? Bearing::none : std::ranges::max(unplanned, {}, &Unplanned::bearing).bearing;
}

// What has no rule may cure a shortfall or a rejection, but not that the weights alone are too much.
Result<EnginePlan> plan_as_it_is(const Engine& engine, const ServerCommand& command, const CommandPlanner& planner) {
    const Estimate& estimate = *planner.estimate;
    Result<EnginePlan> planned = engine.plan(estimate, planner.request, planner.machine, planner.reserves);
    const bool may_be_otherwise = most_unplanned_in(planned ? planned->unplanned : command.unplanned) > Bearing::adds;
    if (!planned) {
        const bool is_in_doubt = may_be_otherwise && planned.error().code == Code::unsupported;
        if (!is_in_doubt && !is_for_want_of_a_rule(planned.error(), estimate)) return planned;
        return engine.plan_weights_alone(estimate, planner.machine, planner.reserves, planned.error());
    }
    if (!may_be_otherwise) return planned;
    Result<EnginePlan> bare = engine.plan_weights_alone(estimate, planner.machine, planner.reserves,
                                                        {.message = planned->unplanned.front().why});
    return bare && bare->plan.verdict == Verdict::does_not_fit ? bare : planned;
}

// One flag with its new value, beside the typed one whose place it takes.
struct Edit {
    TypedFlag flag;
    const TypedFlag* typed = nullptr;

    // Halving a number is as large a change as any other flag.
    [[nodiscard]] double size() const {
        const auto now = parse_digits(flag.value());
        const auto before = typed == nullptr ? std::nullopt : parse_digits(typed->value());
        if (now.value_or(0) == 0 || before.value_or(0) == 0) return 1;
        return std::abs(std::log2(static_cast<double>(*now) / static_cast<double>(*before)));
    }
};

class Changes {
public:
    // One card may stand for several, and a change may take no more of them than the command does.
    Changes(const ServerCommand& command, const CommandPlanner& planner, const Plan& plan)
        : command_(&command),
          planner_(&planner),
          most_gpus_(std::max(planner.machine.devices.size(), plan.gpus_with_a_pool())) {}

    // It is in today's spelling too, since no command with an older one is known to fit.
    [[nodiscard]] std::optional<CommandChange> smallest_of(std::span<const Remedy> remedies) const {
        const auto flags = command_->in_todays_spelling.empty() ? flags_nearest_among(remedies) : flags_of_today();
        return flags ? std::optional(change_to(*flags)) : std::nullopt;
    }

private:
    [[nodiscard]] std::optional<Words> flags_nearest_among(std::span<const Remedy> remedies) const {
        std::optional<Words> best;
        double least = 0;
        for (const Remedy& remedy : remedies) {
            std::vector<Edit> edits = edits_for(remedy);
            if (!fits(flags_with(edits))) continue;
            for (std::size_t at = edits.size(); at-- > 0;) {
                std::vector<Edit> fewer = edits;
                fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
                if (!fewer.empty() && fits(flags_with(fewer))) edits = std::move(fewer);
            }
            double size = 0;
            for (const Edit& edit : edits) size += edit.size();
            if (!best || size < least) std::tie(best, least) = std::pair(flags_with(edits), size);
        }
        return best;
    }

    [[nodiscard]] std::optional<Words> flags_of_today() const {
        const Words& flags = command_->in_todays_spelling;
        if (fits(flags)) return flags;
        const auto today = read_sound_command(command_with(flags), command_->inherited);
        const std::optional<Plan> plan = today ? plan_for(*today) : std::nullopt;
        return plan ? Changes(*today, *planner_, *plan).flags_nearest_among(plan->remedies) : std::nullopt;
    }

    [[nodiscard]] TypedFlags flags_in(std::span<const std::string> words) const {
        TypedFlags flags;
        for (; !words.empty(); words = words.subspan(flags.back().words.size()))
            flags.push_back(command_->engine->syntax().flag_in(words));
        return flags;
    }

    // A flag keeps the spelling that it was typed in.
    [[nodiscard]] std::vector<Edit> edits_for(const Remedy& remedy) const {
        Words words;
        for (const std::string_view word : split(remedy.flags, ' '))
            words.emplace_back(word == "--context" ? "--ctx-size" : word);
        std::vector<Edit> edits;
        for (TypedFlag& flag : flags_in(words)) {
            const TypedFlags& typed = command_->typed;
            const auto same = std::find_if(typed.rbegin(), typed.rend(),
                                           [&flag](const TypedFlag& each) { return each.row == flag.row; });
            if (same != typed.rend() && same->values == flag.values) continue;
            if (same != typed.rend()) flag.words.front() = same->name;
            edits.push_back({flag, same == typed.rend() ? nullptr : &*same});
        }
        return edits;
    }

    [[nodiscard]] Words flags_with(std::span<const Edit> edits) const {
        Words words;
        for (const TypedFlag& typed : command_->typed) {
            const auto edit = std::ranges::find(edits, &typed, &Edit::typed);
            std::ranges::copy(edit == edits.end() ? typed.words : edit->flag.words, std::back_inserter(words));
        }
        for (const Edit& edit : edits) {
            if (edit.typed == nullptr) std::ranges::copy(edit.flag.words, std::back_inserter(words));
        }
        return words;
    }

    [[nodiscard]] Words command_with(const Words& flags) const {
        Words words = command_->start();
        words.insert(words.end(), flags.begin(), flags.end());
        return words;
    }

    [[nodiscard]] std::optional<Plan> plan_for(const ServerCommand& command) const {
        const auto engine = engine_for(command, *planner_);
        if (!engine) return std::nullopt;
        Result<EnginePlan> planned = plan_as_it_is(**engine, command, *planner_);
        return planned ? std::optional(std::move(planned->plan)) : std::nullopt;
    }

    [[nodiscard]] bool fits(const Words& flags) const {
        const auto changed = read_sound_command(command_with(flags), command_->inherited);
        const std::optional<Plan> plan = changed ? plan_for(*changed) : std::nullopt;
        return plan && plan->verdict == Verdict::fits && plan->gpus_with_a_pool() <= most_gpus_;
    }

    [[nodiscard]] CommandChange change_to(const Words& flags) const {
        const auto only_in = [](const TypedFlags& these, const TypedFlags& those) {
            Words words;
            for (const TypedFlag& flag : these) {
                if (std::ranges::count(those, flag.words, &TypedFlag::words) == 0)
                    std::ranges::copy(flag.words, std::back_inserter(words));
            }
            return words;
        };
        const TypedFlags changed = flags_in(flags);
        return {only_in(command_->typed, changed), only_in(changed, command_->typed),
                without_secrets(*command_, command_with(flags))};
    }

    const ServerCommand* command_;
    const CommandPlanner* planner_;
    std::size_t most_gpus_;
};

std::string change_text(const CommandChange& change, System system, Palette palette) {
    std::string text = "\nYour command fits with this change:\n";
    if (!change.removed.empty()) text += palette(Tone::bad, "- ") + quoted_words(change.removed, system);
    if (!change.added.empty()) text += palette(Tone::good, "+ ") + quoted_words(change.added, system);
    return text;
}

}  // namespace

Usage CommandPlanner::check_use(const ServerCommand& command) const {
    std::ignore = TRY(engine_for(command, *this));
    return {};
}

Result<CommandPlan> CommandPlanner::plan(const ServerCommand& command) const {
    CommandPlan planned{TRY(plan_as_it_is(*engine_for(command, *this).value(), command, *this))};
    const Changes changes(command, *this, planned.plan);
    if (planned.plan.verdict != Verdict::fits) planned.change = changes.smallest_of(planned.plan.remedies);
    planned.rehearsal = planned.plan.verdict == Verdict::undecided ? without_secrets(command, command.words) : Words();

    planned.text = [text = planned.text, change = planned.change, system = machine.host.system](Palette palette) {
        return text(palette) + (change ? change_text(*change, system, palette) : "");
    };
    planned.write = [write = planned.write, change = planned.change](JsonWriter& json) {
        write(json);
        json.object_or_null("smallest_change", change, [](JsonWriter& fields, const CommandChange& it) {
            fields.field("removed", it.removed).field("added", it.added).field("command", it.command);
        });
    };
    return planned;
}

}  // namespace loadproof
