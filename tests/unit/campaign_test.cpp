#include "runner/campaign.hpp"

#include <unistd.h>

#include <csignal>

#include <gtest/gtest.h>

namespace loadproof::runner {
namespace {

using Names = std::vector<std::string>;

CampaignResult campaign_of(const std::function<Outcome(const Case&)>& holds,
                           const CampaignOptions& options = {.cases = 100}) {
    const auto check = [&holds](const Subject& /*subject*/, const Case& example) { return holds(example); };
    const Property property{{.name = "toy", .recipe = {.formats = {cases::Format::safetensors}}, .check = check},
                            subject_of()};
    return run_campaign({&property, 1}, options);
}

bool has(const Case& example, cases::Feature feature) { return cases::traits_of(example)[cases::trait_of(feature)]; }

TEST(Campaign, FindsEachFaultOnceAndNamesWhatItNeeds) {
    const CampaignResult result = campaign_of([](const Case& example) -> Outcome {
        if (has(example, cases::Feature::crlf)) return fail(Fault::overcount, "one fault");
        if (has(example, cases::Feature::subfolder)) return fail(Fault::undercount, "another");
        return {};
    });
    ASSERT_EQ(result.findings.size(), 2);
    EXPECT_EQ(cases::names_of(result.findings[0].causes), Names{"subfolder"});
    EXPECT_EQ(cases::names_of(result.findings[1].causes), Names{"crlf"});
    EXPECT_EQ(result.cases, 100);
    EXPECT_GT(result.properties[0].failures, 2);
}

TEST(Campaign, SurvivesAndShrinksACrash) {
    const CampaignResult result = campaign_of([](const Case& example) -> Outcome {
        if (has(example, cases::Feature::link)) (void)std::raise(SIGKILL);
        return {};
    });
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_EQ(result.findings[0].failure.fault, Fault::crash);
    EXPECT_EQ(cases::names_of(result.findings[0].causes), Names{"link"});
    EXPECT_EQ(result.cases, 100);
}

TEST(Campaign, GivesUpOnAHang) {
    const auto hang = [](const Case& /*example*/) -> Outcome {
        while (true) ::pause();
    };
    const CampaignResult result = campaign_of(hang, {.cases = 1, .patience = std::chrono::milliseconds(100)});
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_EQ(result.findings[0].failure.fault, Fault::timeout);
}

TEST(Campaign, SaysWhenAFailureNeedsEarlierCases) {
    int calls = 0;
    const CampaignResult result = campaign_of([&calls](const Case& /*example*/) -> Outcome {
        if (++calls == 3) return fail(Fault::undercount, "state leaked");
        return {};
    });
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_FALSE(result.findings[0].is_confirmed);
}

TEST(Campaign, TakesAFullDiskForItsOwnFailure) {
    const auto full_disk = [](const Case& /*example*/) -> Outcome {
        throw std::system_error(ENOSPC, std::generic_category());
    };
    EXPECT_THROW((void)campaign_of(full_disk), std::runtime_error);
}

TEST(Campaign, FailsWhereItProvesTooLittle) {
    const auto holds = [](const Case& /*example*/) { return Outcome(); };
    EXPECT_TRUE(campaign_of(holds).passed());
    EXPECT_EQ(campaign_of(holds, {.cases = 0}).gaps, Names{"toy ran no case"});

    const CampaignResult narrow = campaign_of(holds, {.cases = 100, .must_reach_everything = true});
    ASSERT_FALSE(narrow.passed());
    EXPECT_TRUE(narrow.gaps.front().contains("never occurred"));
}

}  // namespace
}  // namespace loadproof::runner
