#include "runner/replay.hpp"

#include "laws/compare.hpp"
#include "laws/machine_laws.hpp"
#include "laws/observed.hpp"
#include "subjects/trial.hpp"

namespace loadproof::runner {

Property stored_answer_property(const Parts& parts, const cases::CaseFile& file) {
    return {{.name = std::string(stored_answer_name),
             .statement = "the answer is the one that the case file expects",
             .recipe = {.formats = {file.example.format()},
                        .health = cases::Recipe::Health::either,
                        .size = cases::Recipe::Size::near_limit,
                        .cache = file.example.request.cache ? cases::Recipe::Cache::any : cases::Recipe::Cache::never,
                        .manifests = cases::Recipe::Manifests::all,
                        .takes_judged_only = true},
             .check = [expected = file.expected, observed = file.observed](const Subject& subject,
                                                                           const Case& example) -> Outcome {
                 if (example.machine() != nullptr) return laws::host_is_as_stored(subject, example, expected);
                 Deployer deployer(subject.parts.value(), example);
                 TRY(laws::compare_answer(expected, deployer.trial().answer()));
                 if (!observed || !example.deployment) return {};
                 return laws::agrees_with(*observed, *example.deployment, deployer.plan(*example.deployment));
             }},
            subject_of(parts)};
}

Replayed replay_case(std::span<const Property> properties, const Case& example, const Isolation& isolation) {
    Case elsewhere = example;
    elsewhere.on_disk = !example.on_disk && example.machine() == nullptr;

    Replayed replayed;
    for (const Property& property : properties) {
        if (!property.recipe.admits(example)) continue;
        replayed.properties.push_back(property.name);
        Outcome outcome = run_in_isolation(property, example, isolation);
        if (outcome && elsewhere != example && property.recipe.admits(elsewhere))
            outcome = run_in_isolation(property, elsewhere, isolation);
        if (!outcome) replayed.broken.push_back({.property = property.name, .failure = std::move(outcome.error())});
    }
    return replayed;
}

}  // namespace loadproof::runner
