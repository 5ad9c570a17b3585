#include "subjects/planted/planted.hpp"

#include <gtest/gtest.h>

#include "runner/campaign.hpp"
#include "subjects/deployment.hpp"

namespace loadproof::runner {
namespace {

Subject planted(std::string_view name) { return subject_of(planted_bug_named(name)->parts); }

// The most that the first finding may keep. Only a bug that needs a second page of files may keep more than three.
cases::CaseSize bound_for(std::string_view bug) {
    if (bug == "first_page_of_files") return {.files = 51, .tensors = 51};
    if (bug == "first_page_of_listing" || bug == "failure_is_absence") return {.files = 4, .tensors = 16};
    return {.files = 3, .tensors = 16};
}

// Gives how many cases it took over all laws, as `check` runs them. An engine's bug meets `check --engine`.
std::uint64_t expect_caught_and_shrunk(std::string_view bug, std::uint64_t seed) {
    std::vector<Property> properties = properties_of(planted(bug));
    const bool is_an_engines = static_cast<bool>(planted_bug_named(bug)->parts.deploy);
    std::erase_if(properties, [&](const Property& law) {
        return is_an_engines &&
               (law.recipe.engine.empty() || !bug.starts_with(subjects::as_a_prefix(law.recipe.engine)));
    });
    const Finding finding =
        run_campaign(properties, {.seed = seed, .cases = 300, .fail_fast = true, .spares_costly_laws = !is_an_engines})
            .findings.at(0);
    EXPECT_LE(size_of(finding.example).files, bound_for(bug).files) << bug;
    if (finding.example.body() == nullptr) {
        EXPECT_LE(size_of(finding.example).tensors, bound_for(bug).tensors) << bug;
    } else {
        // A whole model keeps every tensor of its layers, and a hybrid may need four to have each kind.
        EXPECT_LE(size_of(finding.example).layers, 4) << bug;
    }
    std::uint64_t cases = 0;
    for (const Property& law : properties) cases += finding.cases_before / (is_an_engines ? 1 : law.cost);
    return cases;
}

TEST(PlantedBugs, AreAllCaughtAndShrunkAndNineInTenQuickly) {
    std::size_t quick = 0;
    for (const PlantedBug& bug : planted_bugs()) quick += expect_caught_and_shrunk(bug.name, 1) <= 1000 ? 1U : 0U;
    EXPECT_GE(10 * quick, 9 * planted_bugs().size());
}

// Here the count of experts was drawn to reach the limit, so the fields alone cannot shrink the case.
TEST(PlantedBugs, ShrinkWithWhatWasDrawnFromThem) { expect_caught_and_shrunk("counts_dense_layers", 10); }

Finding first_finding(std::string_view bug, std::string_view law, std::uint64_t seed) {
    std::vector<Property> properties = properties_of(planted(bug));
    std::erase_if(properties, [law](const Property& property) { return property.name != law; });
    return run_campaign(properties, {.seed = seed, .cases = 500, .fail_fast = true}).findings.at(0);
}

class Canary : public testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Canary, testing::Values(1, 2, 3));

TEST_P(Canary, CountingOnlyTheFoldersOwnFiles) {
    const Finding finding = first_finding("own_files_only", "index.exact", GetParam());
    EXPECT_EQ(finding.failure.fault, Fault::undercount);
    EXPECT_EQ(cases::names_of(finding.causes), std::vector<std::string>{"subfolder"});
    EXPECT_LE(size_of(finding.example).files, 2);
}

TEST_P(Canary, SummingRawTensorBytesForBanks) {
    const Finding finding = first_finding("raw_bank_bytes", "banks.equal_allocation", GetParam());
    EXPECT_EQ(finding.failure.fault, Fault::undercount);
    EXPECT_LE(size_of(finding.example).layers, 2);
}

TEST_P(Canary, ALoaderThatMisplacesBytes) {
    for (const char* bug : {"loader_skips_a_copy", "loader_wrong_offset"}) {
        const Finding finding = first_finding(bug, "banks.equal_allocation", GetParam());
        EXPECT_TRUE(finding.failure.detail.contains("did not arrive intact")) << bug;
        EXPECT_EQ(size_of(finding.example).layers, 1) << bug;
    }
}

}  // namespace
}  // namespace loadproof::runner
