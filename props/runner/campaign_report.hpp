#pragma once

#include <string>

#include "report/colour.hpp"
#include "report/json_writer.hpp"
#include "runner/campaign.hpp"

namespace loadproof::runner {

[[nodiscard]] std::string campaign_text(const CampaignResult& result, double seconds, Palette palette, bool is_verbose);
[[nodiscard]] std::string campaign_junit(const CampaignResult& result);

// It has no timings, so that one seed gives one report.
void write_campaign(JsonWriter& json, const CampaignResult& result);

// Its part without the statistics.
void write_outcome(JsonWriter& json, const CampaignResult& result);

// The verdict, the findings and the gaps.
[[nodiscard]] std::string outcome_text(const CampaignResult& result, Palette palette);
[[nodiscard]] std::string verdict_in_words(const CampaignResult& result, Palette palette);

[[nodiscard]] std::string finding_text(const Finding& finding);
void write_finding(JsonWriter& json, const Finding& finding);
void write_failure(JsonWriter& json, const Failure& failure);

// By this an earlier report is told from a file of the user's.
inline constexpr std::string_view junit_start =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"loadproof check\"";

}  // namespace loadproof::runner
