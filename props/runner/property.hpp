#pragma once

#include <functional>
#include <string>
#include <vector>

#include "laws/law.hpp"
#include "laws/subject.hpp"

namespace loadproof::runner {

using cases::Case;
using cases::Traits;
using laws::Failure;
using laws::Fault;
using laws::Outcome;

// A law with its subject: something that a campaign can try cases on.
struct Property {
    std::string name;
    std::string statement;
    cases::Recipe recipe;
    std::function<Outcome(const Case&)> judge;
    bool runs_the_loader = false;
    std::string group;  // A finding can stand only for failures in its own group.
    bool asks_another_process = false;
};

[[nodiscard]] inline std::vector<Property> properties_of(const laws::Subject& subject) {
    std::vector<Property> properties;
    for (const laws::Law& law : laws::all_laws()) {
        properties.push_back({.name = std::string(law.name),
                              .statement = std::string(law.statement),
                              .recipe = law.recipe,
                              .judge = [subject, &law](const Case& example) { return law.check(subject, example); },
                              .runs_the_loader = law.runs_the_loader});
    }
    return properties;
}

}  // namespace loadproof::runner
