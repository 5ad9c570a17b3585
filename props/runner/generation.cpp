#include "runner/generation.hpp"

#include <stdexcept>

#include <rapidcheck/Random.h>
#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrinkable/Create.h>

#include "generate/shrink.hpp"
#include "render/pattern.hpp"

namespace loadproof::runner {
namespace {

constexpr std::uint32_t most_attempts = 2000;

// Not std::hash: a seed must give the same cases on every platform.
std::uint64_t stable_hash(std::string_view text) {
    std::uint64_t hash = 0;
    for (const char c : text) hash = cases::scrambled(hash + static_cast<unsigned char>(c));
    return hash;
}

rc::Shrinkable<Case> shrink_tree(const Case& root, const cases::Recipe& recipe) {
    return rc::shrinkable::shrinkRecur(root, [&recipe](const Case& example) {
        return rc::seq::mapMaybe(rc::seq::fromContainer(cases::simplifications_of(example)),
                                 [example, &recipe](const cases::Simplification& step) -> rc::Maybe<Case> {
                                     auto simpler = cases::simplified(example, step);
                                     if (!simpler || !recipe.admits(*simpler)) return rc::Nothing;
                                     return std::move(*simpler);
                                 });
    });
}

}  // namespace

Generated generate_case(const Property& property, std::uint64_t seed, std::uint64_t index) {
    rc::Random random(rc::Random::Key{seed, stable_hash(property.name), index, 0});
    const auto choose = [&random](std::uint64_t bound) { return random.next() % bound; };
    for (std::uint32_t discards = 0; discards < most_attempts; ++discards) {
        if (auto example = cases::generate(property.recipe, choose))
            return {.example = std::move(*example), .discards = discards};
    }
    throw std::runtime_error(
        fmt::format("no case for {} came of {} attempts: too much is left out", property.name, most_attempts));
}

Case shrink_case(const Case& failing, const cases::Recipe& recipe, std::uint64_t budget,
                 const std::function<bool(const Case&)>& still_fails) {
    rc::Shrinkable<Case> node = shrink_tree(failing, recipe);
    // Steps that have just been tried in vain are skipped, until a pass from the start finds nothing more.
    std::size_t skipped = 0;
    while (budget > 0) {
        auto children = rc::seq::drop(skipped, node.shrinks());
        std::size_t position = skipped;
        auto child = children.next();
        for (; child && budget > 0; child = children.next(), ++position) {
            --budget;
            if (still_fails(child->value())) break;
            if (budget == 0) return node.value();
        }
        if (!child && skipped == 0) break;
        if (child) node = std::move(*child);
        skipped = child ? position : 0;
    }
    return node.value();
}

std::map<std::string, Case> plainest_cases(const cases::Recipe& recipe, Traits wanted) {
    const Property source{.name = "plainest", .recipe = recipe};
    std::map<std::string, Case> plainest;
    // It stops once a long run of cases has shown nothing new.
    for (std::uint64_t index = 0, end = 600; index < end; ++index) {
        const Case example = generate_case(source, 1, index).example;
        for (const std::string& name : cases::names_of(cases::traits_of(example) & wanted)) {
            const std::size_t trait = cases::trait_named(name).value();
            plainest[name] = shrink_case(example, recipe, 3000,
                                         [trait](const Case& it) { return cases::traits_of(it).test(trait); });
            wanted.reset(trait);
            end = index + 600;
        }
    }
    return plainest;
}

}  // namespace loadproof::runner
