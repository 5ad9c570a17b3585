#include "core/text.hpp"
#include "runner/campaign_report.hpp"
#include "runner/finding_words.hpp"

namespace loadproof::runner {

std::string campaign_junit(const CampaignResult& result) {
    std::string body;
    std::size_t tests = 0;
    std::size_t failures = 0;
    const auto add = [&](std::string_view name, std::string_view failure, std::string_view details) {
        ++tests;
        body += fmt::format(R"(    <testcase classname="loadproof" name="{}">)", xml_text(name));
        if (!failure.empty()) {
            ++failures;
            body += fmt::format(R"(<failure message="{}">{}</failure>)", xml_text(failure), details);
        }
        body += "</testcase>\n";
    };

    for (const Finding& finding : result.findings) {
        std::string details;
        const std::string text = finding_text(finding);
        for (const std::string_view line : split(text, '\n')) details += xml_text(line) + '\n';
        add(std::filesystem::path(finding.path).filename().native(), finding.fails_the_run() ? summary_of(finding) : "", details);
    }
    for (const PropertyResult& property : result.properties) {
        std::string details;
        for (const Finding& finding : result.findings) {
            if (finding.property != property.name || !finding.fails_the_run()) continue;
            details += fmt::format("{}: {}\n{}\n", name_of(finding.failure.fault), xml_text(finding.failure.detail),
                                   xml_text(finding.replay_command));
        }
        const std::string failure = fmt::format("{} of {} failed", property.failures, counted(property.cases, "case"));
        add(property.name, property.failures > 0 ? failure : "", details);
    }
    add("no_gaps", listed(result.gaps), "");

    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"loadproof check\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n"
        "    <properties><property name=\"seed\" value=\"{}\"/></properties>\n{}  </testsuite>\n</testsuites>\n",
        tests, failures, result.seed, body);
}

}  // namespace loadproof::runner
