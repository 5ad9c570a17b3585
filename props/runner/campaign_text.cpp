#include <algorithm>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "runner/campaign_report.hpp"
#include "runner/finding_words.hpp"

namespace loadproof::runner {
namespace {

using cases::Trait;

std::string law_lines(const CampaignResult& result, Palette palette) {
    std::string lines;
    std::size_t width = 0;
    for (const PropertyResult& property : result.properties) width = std::max(width, property.name.size());
    for (const auto& [name, statement, cases, failures, known_failures, unanswered, why] : result.properties) {
        std::string state = cases == 0 ? palette(Tone::doubtful, "not run") : palette(Tone::good, "held   ");
        if (known_failures > 0) state = palette(Tone::doubtful, "known  ");
        if (failures > 0) state = palette(Tone::bad, "BROKEN ");
        const std::string left_out = unanswered > 0 ? fmt::format(" ({} had no answer)", grouped(unanswered)) : "";
        lines += fmt::format("{} {:<{}}{:>9}  {}{}\n", state, name, width, grouped(cases), statement, left_out);
        if (!why.empty()) lines += fmt::format("        the first with no answer: {}\n", printable(why));
    }
    return lines;
}

std::string occurrence_lines(std::string_view title, Trait::Kind kind, const Census& census) {
    constexpr std::size_t width = 118;
    constexpr std::size_t margin = 9;
    std::string lines;
    std::string line = fmt::format("{:<{}}", title, margin);
    for (std::size_t i = 0; i < cases::all_traits().size(); ++i) {
        const Trait& trait = cases::all_traits()[i];
        if (trait.kind != kind || census.occurrences.at(i) == 0) continue;
        const std::string item = fmt::format(" {} {},", trait.name, census.occurrences.at(i));
        if (line.size() + item.size() > width) lines += std::exchange(line, std::string(margin, ' ')) + '\n';
        line += item;
    }
    if (!line.ends_with(',')) return "";
    line.pop_back();
    return lines + line + "\n\n";
}

// Each cell is twice the size of the one before.
std::string spread_line(std::string_view title, const Spread& spread, std::string (*shown)(std::uint64_t)) {
    if (spread.bins().empty()) return "";
    constexpr auto heights = std::to_array<std::string_view>({"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
    const std::uint64_t tallest = std::ranges::max(spread.bins());
    std::string cells;
    for (const std::uint64_t count : spread.bins()) {
        if (count > 0) cells += heights.at(count * (heights.size() - 1) / tallest);
        if (count == 0 && !cells.empty()) cells += ' ';
    }
    return fmt::format("{:<9} {} {} {}\n", title, shown(spread.least()), cells, shown(spread.most()));
}

std::string in_units(std::uint64_t bytes) {
    const auto counted_bytes = Bytes::of(bytes);
    return counted_bytes ? in_binary_units(*counted_bytes) : "over 8 PiB";
}

std::string statistics_text(const Census& census) {
    return occurrence_lines("features", Trait::Kind::feature, census) +
           occurrence_lines("damage", Trait::Kind::damage, census) +
           occurrence_lines("types", Trait::Kind::type, census) + spread_line("files", census.files, grouped) +
           spread_line("tensors", census.tensors, grouped) + spread_line("layers", census.layers, grouped) +
           spread_line("bytes", census.bytes, in_units) + '\n';
}

std::string extremes_text(const cases::Extents& extremes) {
    std::vector<std::string> items;
    for (std::size_t i = 0; i < cases::extent_names.size(); ++i) {
        const std::string_view name = cases::extent_names.at(i);
        const std::uint64_t most = extremes.most.at(i);
        if (most > 1)
            items.push_back(fmt::format("{} {}", name, name.ends_with("bytes") ? in_units(most) : grouped(most)));
    }
    return items.empty() ? "" : fmt::format("extremes reached: {}\n", listed(items, items.size()));
}

std::string notes_on(const CampaignResult& result) {
    std::string text;
    for (const auto& [entry, status, hidden, errors] : result.known) {
        text += fmt::format("known: {} in {} [{}]: {}, and stands for {}\n", name_of(entry.symptom.fault),
                            printable(entry.property), listed(cases::names_of(entry.symptom.causes)), name_of(status),
                            counted(hidden, "case"));
        if (entry.errors.all().empty() && !errors.all().empty())
            text += "       it records no errors, and so stands for one of any size; --update-known records them\n";
    }
    if (!result.estimator.empty()) text += fmt::format("estimator: {}\n", printable(result.estimator));
    if (!result.left_out.empty())
        text += fmt::format("left out: {}\n", listed(result.left_out, result.left_out.size()));
    if (!result.not_understood.empty())
        text += fmt::format("not tested, since this loadproof knows no such format or quantity: {}\n",
                            printable(listed(result.not_understood, 20)));
    return text;
}

}  // namespace

std::string finding_text(const Finding& finding) {
    std::string text = fmt::format("{} in {}", name_of(finding.failure.fault), printable(finding.property));
    if (finding.status) {
        text += fmt::format(" ({}, first seen {}{})", status_names.at(std::to_underlying(*finding.status)),
                            printable(finding.first_seen), finding.is_excused ? ", and not held against this run" : "");
    }
    text += fmt::format("\n  {}\n", printable(summary_of(finding)));
    const auto add = [&text](std::string_view label, std::string_view line) {
        text += fmt::format("  {:<8}{}\n", label, printable(line));
    };
    if (finding.fails_the_run()) {
        const std::vector<std::string> causes = cases::names_of(finding.causes);
        const cases::CaseSize size = size_of(finding.example);
        if (finding.impact.hits > 0) add("seen", impact_in_words(finding));
        if (finding.has_worsened) add("worse", "a known failure has this class and these features, but smaller errors");
        if (finding.harm) add("harm", harm_in_words(finding));
        add("needs", causes.empty() ? "no special feature" : listed(causes, 20));
        if (finding.other_damages.any()) add("also", listed(cases::names_of(finding.other_damages), 20));
        std::string parts = counted(size.files, "file") + " and " +
                            (size.layers > 0 ? counted(size.layers, "layer") : counted(size.tensors, "tensor"));
        if (finding.example.machine() != nullptr) parts = "this machine";
        if (finding.origin == Finding::Origin::shrinking) {
            add("shrunk", "not yet: the next run goes on from " + parts);
        } else {
            add("shrunk",
                finding.is_confirmed ? "to " + parts : "no: it did not fail again in a fresh process; it has " + parts);
        }
        for (const std::string& line : evidence_of(finding)) add("", line);
        add("there", finding.failure.detail);
    }
    add("replay", finding.replay_command);
    return text;
}

std::string verdict_in_words(const CampaignResult& result, Palette palette) {
    const auto fixed =
        static_cast<std::size_t>(std::ranges::count(result.findings, Finding::Status::fixed, &Finding::status));
    const std::string of_the_fixed = fixed > 0 ? fmt::format(" ({} fixed)", fixed) : "";
    if (result.passed()) return palette(Tone::good, "passed") + of_the_fixed;
    return palette(Tone::bad, "FAILED") + " with " + counted(result.failing_findings(), "finding") + of_the_fixed;
}

std::string outcome_text(const CampaignResult& result, Palette palette) {
    std::string text = verdict_in_words(result, palette) + "\n\n";
    for (const Finding& finding : result.findings) text += finding_text(finding) + '\n';
    for (const std::string& gap : result.gaps) text += fmt::format("gap: {}\n", printable(gap));
    return result.gaps.empty() ? text : text + '\n';
}

std::string campaign_text(const CampaignResult& result, double seconds, Palette palette, bool is_verbose) {
    const Census& census = result.census;
    std::string text = outcome_text(result, palette) + law_lines(result, palette) + '\n';
    if (is_verbose) text += statistics_text(census);
    text += extremes_text(census.extremes) + notes_on(result);

    // The verdict is at both ends, since a terminal shows the last lines and a log the first.
    const std::uint64_t on_disk = census.occurrences.at(cases::trait_of(cases::Feature::on_disk));
    text +=
        fmt::format("{}: {} in {:.1f} s", verdict_in_words(result, palette), counted(result.cases, "case"), seconds);
    if (on_disk > 0) text += fmt::format(", {} on disk", grouped(on_disk));
    if (result.loader_cases > 0) text += fmt::format(", {} through the real loader", grouped(result.loader_cases));
    text += fmt::format(", seed {}", result.seed);
    if (result.shard.count > 1) text += fmt::format(", shard {}/{}", result.shard.number, result.shard.count);
    return text + '\n';
}

}  // namespace loadproof::runner
