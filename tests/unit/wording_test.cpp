// What people read, for the plainest case of each feature and damage. To accept a change, run with LOADPROOF_REWRITE=1.

#include <fstream>
#include <set>
#include <sstream>

#include <gtest/gtest.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "laws/trial.hpp"
#include "report/text_report.hpp"
#include "runner/generation.hpp"

namespace loadproof::runner {
namespace {

std::string what_is_said_of(Case example) {
    example.on_disk = false;
    const laws::Subject reference;
    const laws::Trial trial(reference, example);
    const Result<Estimate> estimate = trial.estimate();
    if (!estimate) return printable(estimate.error().message) + '\n';
    if (!example.launch) return estimate_text(*estimate);
    const Result<Plan> plan = trial.plan(*estimate, *example.launch);
    return plan ? plan_text(*estimate, *plan) + verdict_text(*plan) : plan.error().message + '\n';
}

std::string transcript() {
    cases::Traits wanted;
    for (std::size_t i = 0; i < cases::all_traits().size(); ++i)
        wanted[i] = cases::all_traits()[i].kind != cases::Trait::Kind::type;

    std::map<std::string, std::string> names_by_text;
    for (const Property& property : properties_of({})) {
        for (const auto& [name, example] : plainest_cases(property.recipe, wanted)) {
            wanted.reset(*cases::trait_named(name));
            names_by_text[what_is_said_of(example)] += ' ' + name;
        }
    }
    std::set<std::string> entries;
    for (const auto& [text, names] : names_by_text) entries.insert(fmt::format("=={}\n{}", names, text));
    return fmt::to_string(fmt::join(entries, ""));
}

TEST(Wording, IsAsItWasReviewed) {
    const std::string path = LOADPROOF_SOURCE_DIR "/tests/unit/wording.txt";
    if (std::getenv("LOADPROOF_REWRITE") != nullptr) std::ofstream(path) << transcript();
    std::ostringstream reviewed;
    reviewed << std::ifstream(path).rdbuf();
    EXPECT_EQ(transcript(), reviewed.str());
}

}  // namespace
}  // namespace loadproof::runner
