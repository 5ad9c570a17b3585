#include "runner/replay.hpp"

#include "laws/compare.hpp"
#include "subjects/trial.hpp"

namespace loadproof::runner {

Property stored_answer_property(Parts parts, const cases::CaseFile& file) {
    for (const Build build : all_builds) {
        if (file.judged_by == fmt::format("llama.cpp {}", std::to_underlying(build)))
            parts = as_of_build(std::move(parts), build);
    }
    return {{.name = std::string(stored_answer_name),
             .statement = "the answer is the one that the case file expects",
             .recipe = {.formats = {file.example.format()},
                        .health = cases::Recipe::Health::either,
                        .size = cases::Recipe::Size::near_limit,
                        .cache = file.example.request.cache ? cases::Recipe::Cache::any : cases::Recipe::Cache::never,
                        .manifests = cases::Recipe::Manifests::all},
             .check =
                 [expected = file.expected](const Subject& subject, const Case& example) {
                     return laws::compare_answer(expected, Trial(subject.parts.value(), example).answer());
                 }},
            subject_of(parts)};
}

Replayed replay_case(std::span<const Property> properties, const Case& example, const Isolation& isolation) {
    Case elsewhere = example;
    elsewhere.on_disk = !example.on_disk;

    Replayed replayed;
    for (const Property& property : properties) {
        if (!property.recipe.admits(example)) continue;
        replayed.properties.push_back(property.name);
        Outcome outcome = run_in_isolation(property, example, isolation);
        if (outcome && property.recipe.admits(elsewhere)) outcome = run_in_isolation(property, elsewhere, isolation);
        if (!outcome) replayed.broken.push_back({.property = property.name, .failure = std::move(outcome.error())});
    }
    return replayed;
}

}  // namespace loadproof::runner
