// Each law as a plain RapidCheck property. It runs in this process, so that LeakSanitizer sees the laws too.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "laws/quantity_laws.hpp"
#include "runner/case_report.hpp"
#include "runner/generation.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::laws {
namespace {

class EachLaw : public testing::TestWithParam<Law> {};

INSTANTIATE_TEST_SUITE_P(Laws, EachLaw, testing::ValuesIn(laws_for(subject_of(), Reach::all_that_apply)),
                         [](const auto& each) {
                             std::string name = each.param.name;
                             std::ranges::replace(name, '.', '_');
                             return name;
                         });

TEST_P(EachLaw, HoldsOfTheReference) {
    const Law& law = GetParam();
    const Subject reference = subject_of();
    EXPECT_TRUE(rc::check(law.statement, [&] {
        if (const Outcome outcome = law.check(reference, *cases::cases_of(law.recipe)); !outcome)
            RC_FAIL(outcome.error().detail);
    }));
}

TEST_P(EachLaw, IsBrokenByTheBugThatItNames) {
    const Law& law = GetParam();
    const PlantedBug* bug = planted_bug_named(law.broken_by.bug);
    ASSERT_NE(bug, nullptr);
    for (std::uint64_t index = 0; index < 500; ++index) {
        const Outcome outcome = law.check(subject_of(bug->parts), runner::generate_case(law, 1, index).example);
        if (!outcome && outcome.error().fault == law.broken_by.fault) return;
    }
    FAIL() << bug->name << " gave no " << name_of(law.broken_by.fault);
}

TEST(RapidCheck, ShrinksALaunchWithItsModel) {
    const Law& law = *law_named("plan.placed_once");
    const Subject subject = subject_of(planted_bug_named(law.broken_by.bug)->parts);
    Case smallest;
    EXPECT_FALSE(rc::check("a planted bug, which must fail", [&] {
        const Case example = *cases::cases_of(law.recipe);
        if (law.check(subject, example)) return;
        smallest = example;
        RC_FAIL("as it should");
    }));
    EXPECT_EQ(cases::size_of(smallest).layers, 1);
}

}  // namespace
}  // namespace loadproof::laws
