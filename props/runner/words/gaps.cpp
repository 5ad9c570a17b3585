#include "runner/words/gaps.hpp"

#include "core/text.hpp"

namespace loadproof::runner {

std::vector<std::string> gaps_in_the_list(std::span<const KnownResult> known, bool ran_every_property) {
    using enum KnownResult::Status;
    std::vector<std::string> gaps;
    for (const auto& [entry, status, hidden, errors] : known) {
        if (status == not_run && ran_every_property) {
            gaps.push_back(fmt::format("the known {} in {} is not asked by this run: take it off the list",
                                       name_of(entry.symptom.fault), entry.property));
        }
        if (status != fixed && status != changed) continue;
        gaps.push_back(fmt::format("the known {} in {} [{}] {}: take it off the list", name_of(entry.symptom.fault),
                                   entry.property, listed(cases::names_of(entry.symptom.causes)),
                                   status == fixed ? "is fixed" : "now fails in another way"));
    }
    return gaps;
}

std::vector<std::string> gaps_of_silence(std::span<const Property> properties,
                                         std::span<const PropertyResult> results) {
    std::vector<std::string> gaps;
    std::uint64_t asked = 0;
    std::uint64_t unanswered = 0;
    for (std::size_t law = 0; law < properties.size(); ++law) {
        const PropertyResult& result = results[law];
        // A reader that falls back to a constant on a rare machine must not pass for that.
        if (properties[law].recipe.formats == std::vector{cases::Format::machine} && !result.why_unanswered.empty())
            gaps.push_back(fmt::format("in {}, {} had no answer; the first, since {}", result.name,
                                       counted(result.unanswered, "machine"), result.why_unanswered));
        if (!properties[law].asks_a_judge) continue;
        asked += result.cases;
        unanswered += result.unanswered;
    }
    if (10 * unanswered > asked)
        gaps.push_back(
            fmt::format("the judge answered {} of {}, which is under 90%", asked - unanswered, counted(asked, "case")));
    return gaps;
}

}  // namespace loadproof::runner
