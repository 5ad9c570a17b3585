#include "generate/case_gen.hpp"

#include <deque>

#include <rapidcheck.h>

#include "case/whole_model.hpp"
#include "case_file/case_file.hpp"
#include "case_file/validity.hpp"
#include "generate/shrink.hpp"

namespace loadproof::cases {
namespace {

// Null where it leads to no case of the recipe.
using Step = std::function<std::optional<Drawn>(const Drawn&, const Recipe&)>;
using StepsOf = std::vector<Step> (*)(const Drawn&);

std::optional<Drawn> recorded(const Recipe& recipe, const Choose& choose) {
    std::vector<Choice> choices;
    choices.reserve(512);
    auto example = generate(recipe, [&](std::uint64_t bound, const Site& site) {
        return choices.emplace_back(site, choose(bound, site)).value;
    });
    if (!example) return std::nullopt;
    return Drawn{.example = std::move(*example), .choices = std::move(choices)};
}

// Each site replays its own values. In one long sequence, a shorter list would shift every choice that comes after it.
std::optional<Drawn> replayed(const std::vector<Choice>& choices, const Recipe& recipe) {
    std::map<Site, std::deque<std::uint64_t>> waiting;
    for (const auto& [site, value] : choices) waiting[site].push_back(value);
    return recorded(recipe, [&waiting](std::uint64_t bound, const Site& site) -> std::uint64_t {
        std::deque<std::uint64_t>& values = waiting[site];
        if (values.empty()) return 0;
        const std::uint64_t value = std::min(values.front(), bound - 1);
        values.pop_front();
        return value;
    });
}

// Such a case could fail for a reason of its own. A launch is left out, since it is meant to change with its model.
bool has_a_new_cause(Case after, Case before) {
    after.launch = before.launch = std::nullopt;
    // Every published shape has some feature that another lacks.
    const auto name_of = [](const Case& it) { return it.body() != nullptr ? it.body()->published_as : ""; };
    if (!name_of(after).empty() && after.decoder == plainest_published(after.format()).decoder &&
        name_of(after) != name_of(before))
        return false;
    const Traits ignored = after.serving || after.deployment ? traits_of_any_whole_model() : Traits();
    return (causes_among(traits_of(after)) & ~traits_of(before) & ~ignored).any();
}

// Each lowers the sum of the choices, so they cannot go on for ever. Runs go to zero first, from the longest down.
std::vector<Step> steps_on_choices(const Drawn& drawn) {
    std::vector<Step> steps;
    const auto lower = [&steps](std::size_t first, std::size_t last, std::uint64_t value) {
        steps.emplace_back([=](const Drawn& from, const Recipe& recipe) -> std::optional<Drawn> {
            std::vector<Choice> choices = from.choices;
            for (std::size_t i = first; i <= last; ++i) choices[i].value = value;
            auto lowered = replayed(choices, recipe);
            // A count at the limit stays there only if it is drawn again, so such a case needs every step.
            if (!lowered || recipe.size == Recipe::Size::near_limit) return lowered;
            return has_a_new_cause(lowered->example, from.example) ? std::nullopt : lowered;
        });
    };
    std::vector<std::size_t> raised;
    for (std::size_t i = 0; i < drawn.choices.size(); ++i) {
        if (drawn.choices[i].value > 0) raised.push_back(i);
    }
    for (std::size_t length = std::bit_ceil(raised.size()); length > 0; length /= 2) {
        for (std::size_t first = 0; first < raised.size(); first += length)
            lower(raised[first], raised[std::min(first + length, raised.size()) - 1], 0);
    }
    for (const std::size_t i : raised) {
        const std::uint64_t value = drawn.choices[i].value;
        if (value > 1) lower(i, i, value / 2);
        if (value > 2 && value <= 16) lower(i, i, value - 1);
    }
    return steps;
}

// A template puts back some of what a step takes out, and that could go round in a circle. This order has an end.
bool is_written_shorter(const Case& after, const Case& before) {
    const std::string left = case_file_text({.example = after});
    const std::string right = case_file_text({.example = before});
    return left.size() == right.size() ? left < right : left.size() < right.size();
}

std::vector<Step> steps_on_fields(const Drawn& drawn) {
    std::vector<Step> steps;
    for (Simplification& simplify : simplifications_of(drawn.example)) {
        steps.emplace_back([edit = std::move(simplify)](const Drawn& from,
                                                        const Recipe& recipe) -> std::optional<Drawn> {
            Case changed = from.example;
            edit(changed);
            fit_to_its_outline(changed);
            if (changed == from.example || !check_validity(changed)) return std::nullopt;
            keep_its_name_true(changed, from.example);
            if (changed.body() != nullptr && !is_written_shorter(changed, from.example)) return std::nullopt;
            const bool could_slide = changed.manifest() != nullptr || changed.machine() != nullptr || changed.serving;
            if (could_slide && has_a_new_cause(changed, from.example)) return std::nullopt;
            if (!recipe.admits(changed)) return std::nullopt;
            return Drawn{.example = std::move(changed)};
        });
    }
    return steps;
}

// After a step is taken it goes on from the same place, until a whole pass finds nothing. Gives how often it asked.
std::uint64_t descend(Drawn& best, StepsOf steps_of, const Recipe& recipe, std::uint64_t budget,
                      const std::function<bool(const Case&)>& still_fails) {
    std::uint64_t asked = 0;
    std::vector<Step> steps = steps_of(best);
    for (std::size_t next = 0, in_vain = 0; in_vain < steps.size() && asked < budget;) {
        std::optional<Drawn> smaller = steps[next % steps.size()](best, recipe);
        const bool is_another_case = smaller && smaller->example != best.example;
        if (is_another_case) ++asked;
        if (!smaller || (is_another_case && !still_fails(smaller->example))) {
            next = (next + 1) % steps.size();
            ++in_vain;
            continue;
        }
        best = std::move(*smaller);
        steps = steps_of(best);
        in_vain = 0;
    }
    return asked;
}

}  // namespace

std::optional<Drawn> draw_from(rc::Random random, const Recipe& recipe, std::uint32_t most_attempts) {
    for (std::uint32_t discards = 0; discards < most_attempts; ++discards) {
        auto drawn =
            recorded(recipe, [&random](std::uint64_t bound, const Site& /*site*/) { return random.next() % bound; });
        if (!drawn) continue;
        drawn->discards = discards;
        return drawn;
    }
    return std::nullopt;
}

rc::Gen<Case> cases_of(const Recipe& recipe) {
    const auto shrinks_of = [recipe](const Drawn& drawn) {
        const auto steps = rc::seq::concat(rc::seq::fromContainer(steps_on_choices(drawn)),
                                           rc::seq::fromContainer(steps_on_fields(drawn)));
        return rc::seq::mapMaybe(steps, [drawn, recipe](const Step& step) -> rc::Maybe<Drawn> {
            if (auto smaller = step(drawn, recipe)) return std::move(*smaller);
            return rc::Nothing;
        });
    };
    return [recipe, shrinks_of](const rc::Random& random, int /*size*/) {
        return rc::shrinkable::map(rc::shrinkable::shrinkRecur(draw_from(random, recipe).value(), shrinks_of),
                                   [](Drawn drawn) { return std::move(drawn.example); });
    };
}

Case shrink_case(Drawn failing, const Recipe& recipe, std::uint64_t budget,
                 const std::function<bool(const Case&)>& still_fails) {
    // Only the fields can take a case all the way, so they keep most of the budget.
    budget -= descend(failing, steps_on_choices, recipe, budget / 3, still_fails);
    descend(failing, steps_on_fields, recipe, budget, still_fails);
    return std::move(failing.example);
}

void showValue(const Case& example, std::ostream& out) {
    out << case_file_text({.example = example, .expected = true_answer(example, render(example))});
}

}  // namespace loadproof::cases
