#include "laws/planted/planted.hpp"

#include <gtest/gtest.h>

#include "runner/campaign.hpp"
#include "runner/generation.hpp"

namespace loadproof::runner {
namespace {

const laws::Subject& planted(std::string_view name) { return laws::planted_bug_named(name)->subject; }

bool breaks(const Property& property, std::uint64_t index) {
    return run_case(property, generate_case(property, 1, index).example).status == CaseReport::Status::failed;
}

// Counted over all laws, which take turns as in a campaign.
std::uint64_t cases_to_catch(const laws::PlantedBug& bug, std::uint64_t most) {
    const std::vector<Property> properties = properties_of(bug.subject);
    std::uint64_t turn = 0;
    while (turn < most && !breaks(properties[turn % properties.size()], turn / properties.size())) ++turn;
    return turn + 1;
}

TEST(PlantedBugs, AreAllCaughtAndNineInTenQuickly) {
    std::size_t quick = 0;
    for (const laws::PlantedBug& bug : laws::planted_bugs()) {
        const std::uint64_t cases = cases_to_catch(bug, 10'000);
        EXPECT_LE(cases, 10'000) << bug.name;
        quick += cases <= 1000 ? 1 : 0;
    }
    EXPECT_GE(10 * quick, 9 * laws::planted_bugs().size());
}

// A law that no bug can break proves nothing.
TEST(PlantedBugs, BreakEveryLaw) {
    std::vector<std::vector<Property>> by_bug;
    for (const laws::PlantedBug& bug : laws::planted_bugs()) by_bug.push_back(properties_of(bug.subject));

    for (std::size_t law = 0; law < laws::all_laws().size(); ++law) {
        bool is_broken = false;
        for (std::uint64_t index = 0; index < 200 && !is_broken; ++index) {
            is_broken =
                std::ranges::any_of(by_bug, [&](const auto& properties) { return breaks(properties[law], index); });
        }
        EXPECT_TRUE(is_broken) << laws::all_laws()[law].name;
    }
}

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
