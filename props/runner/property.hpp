#pragma once

#include "laws/law.hpp"

namespace loadproof::runner {

using namespace subjects;
using cases::Traits;

// A law with its subject: something that a campaign can try cases on.
struct Property : laws::Law {
    Subject subject;

    [[nodiscard]] Outcome on(const Case& example) const { return check(subject, example); }
    [[nodiscard]] bool asks_another_process() const { return asks_a_judge || !subject.parts; }
};

[[nodiscard]] inline std::vector<Property> properties_of(const Subject& subject = subject_of(),
                                                         const std::vector<laws::Law>& laws = laws::all_laws()) {
    std::vector<Property> properties;
    properties.reserve(laws.size());
    for (const laws::Law& law : laws) properties.push_back({law, subject});
    return properties;
}

}  // namespace loadproof::runner
