#include <algorithm>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "runner/campaign_report.hpp"

namespace loadproof::runner {
namespace {

using cases::Trait;

std::string law_lines(const CampaignResult& result, Palette palette) {
    std::string lines;
    std::size_t width = 0;
    for (const PropertyResult& property : result.properties) width = std::max(width, property.name.size());
    for (const auto& [name, statement, cases, failures, known_failures] : result.properties) {
        std::string state = cases == 0 ? palette(Tone::doubtful, "not run") : palette(Tone::good, "held   ");
        if (known_failures > 0) state = palette(Tone::doubtful, "known  ");
        if (failures > 0) state = palette(Tone::bad, "BROKEN ");
        lines += fmt::format("{} {:<{}}{:>9}  {}\n", state, name, width, grouped(cases), statement);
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

}  // namespace

std::string finding_text(const Finding& finding) {
    const std::vector<std::string> causes = cases::names_of(finding.causes);
    const cases::CaseSize size = size_of(finding.example);
    return fmt::format(
        "{} in {}\n  {}\n  needs   {}\n  {} {} and {}\n  replay  {}\n", name_of(finding.failure.fault),
        finding.property, printable(finding.failure.detail), causes.empty() ? "nothing special" : listed(causes, 20),
        finding.is_confirmed ? "shrunk  to" : "did not fail again in a fresh process; it has",
        counted(size.files, "file"), size.layers > 0 ? counted(size.layers, "layer") : counted(size.tensors, "tensor"),
        printable(finding.replay_command));
}

std::string campaign_text(const CampaignResult& result, double seconds, Palette palette) {
    const Census& census = result.census;
    std::string text = occurrence_lines("features", Trait::Kind::feature, census) +
                       occurrence_lines("damage", Trait::Kind::damage, census) +
                       occurrence_lines("types", Trait::Kind::type, census);
    text += spread_line("files", census.files, grouped) + spread_line("tensors", census.tensors, grouped) +
            spread_line("layers", census.layers, grouped) + spread_line("bytes", census.bytes, in_units);
    text += '\n' + law_lines(result, palette) + '\n';
    for (const Finding& finding : result.findings) text += finding_text(finding) + '\n';
    for (const auto& [entry, status, hidden] : result.known) {
        text += fmt::format("known: {} in {} [{}]: {}, and stands for {}\n", name_of(entry.symptom.fault),
                            printable(entry.property), listed(cases::names_of(entry.symptom.causes)), name_of(status),
                            counted(hidden, "case"));
    }
    if (!result.estimator.empty()) text += fmt::format("estimator: {}\n", printable(result.estimator));
    if (!result.left_out.empty())
        text += fmt::format("left out: {}\n", listed(result.left_out, result.left_out.size()));
    if (!result.not_understood.empty())
        text += fmt::format("not tested, since this loadproof knows no such format or quantity: {}\n",
                            printable(listed(result.not_understood, 20)));
    for (const std::string& gap : result.gaps) text += fmt::format("gap: {}\n", printable(gap));

    const std::string verdict =
        result.passed() ? palette(Tone::good, "passed")
                        : palette(Tone::bad, "FAILED") + " with " + counted(result.findings.size(), "finding");
    const std::string loaded =
        result.loader_cases > 0 ? fmt::format(", {} through the real loader", grouped(result.loader_cases)) : "";
    return text + fmt::format("{}: {} in {:.1f} s, {} on disk{}, seed {}\n", verdict, counted(result.cases, "case"),
                              seconds, grouped(census.occurrences.at(cases::trait_of(cases::Feature::on_disk))), loaded,
                              result.seed);
}

}  // namespace loadproof::runner
