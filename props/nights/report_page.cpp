#include "core/text.hpp"
#include "nights/state.hpp"
#include "runner/campaign_report.hpp"
#include "runner/finding_words.hpp"

namespace loadproof::nights {
namespace {

using runner::Finding;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
.badge { padding: .1em .5em; border-radius: .3em; color: #fff; white-space: nowrap; }
.passed, .fixed { background: #1a7f37; } .failed, .new { background: #cf222e; } .still, .incomplete { background: #9a6700; }
article { border-top: 1px solid var(--line); padding-bottom: .5rem; }
h3 { font-size: 1.05rem; margin-bottom: .2rem; }
small { opacity: .75; }
pre { background: #8882; padding: .6rem; white-space: pre-wrap; }
.replay { user-select: all; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: left; }
th + th, td + td { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
svg { display: block; margin-left: auto; font-size: 10px; fill: currentColor; }
polyline { fill: none; stroke: #3b82c4; stroke-width: 2; }
)";

std::string as_text(std::string_view text) { return xml_text(printable(text)); }

std::string link_to(const Finding& finding, std::string_view file) {
    std::string folder;
    for (const char c : std::filesystem::path(finding.path).filename().string()) {
        const auto byte = static_cast<unsigned char>(c);
        folder += std::isalnum(byte) != 0 || c == '-' || c == '_' ? std::string(1, c) : fmt::format("%{:02X}", byte);
    }
    return fmt::format(R"(<a href="findings/{0}/{1}">{1}</a>)", folder, file);
}

std::string article_of(const Finding& finding) {
    const std::string_view status = runner::status_names.at(std::to_underlying(finding.status.value()));
    std::string html = fmt::format(
        R"(<article><h3><span class="badge {0}">{0}</span> {1}</h3><small>{2} in {3} · first seen {4} · {5}{6} · {7} · {8}</small>)",
        status, as_text(summary_of(finding)), name_of(finding.failure.fault), as_text(finding.property),
        as_text(finding.first_seen), impact_in_words(finding), finding.is_excused ? " · not held against this run" : "",
        link_to(finding, "README.md"), link_to(finding, "case.json"));
    if (!finding.fails_the_run()) return html + "</article>\n";
    if (finding.harm) html += fmt::format("<p>Its harm: {}.</p>", as_text(harm_in_words(finding)));
    html += "<pre>";
    for (const std::string& line : evidence_of(finding)) html += as_text(line) + '\n';
    return html + fmt::format("\n{}</pre><pre class=\"replay\">{}</pre></article>\n", as_text(finding.failure.detail),
                              as_text(finding.replay_command));
}

std::string table_of_laws(const runner::CampaignResult& result) {
    std::string html = "<h2>Laws</h2><table><tr><th>Law</th><th>Cases</th><th>Failed</th></tr>\n";
    for (const runner::PropertyResult& law : result.properties) {
        html += fmt::format("<tr><td>{}<br><small>{}</small></td><td>{}</td><td>{}</td></tr>\n", as_text(law.name),
                            as_text(law.statement), grouped(law.cases), grouped(law.failures));
    }
    return html + "</table>\n";
}

// A step plot from the first count of edges to the last, with both written beside it.
std::string plot_of(const Fuzzing::Target& target) {
    if (target.coverage.empty()) return "";
    const auto first = static_cast<double>(target.coverage.front().second);
    const double gained = std::max(static_cast<double>(target.edges) - first, 1.0);
    const double duration = std::max({target.seconds, target.coverage.back().first, 0.01});
    std::string path;
    double height = 40;
    for (const auto& [seconds, edges] : target.coverage) {
        const double before = std::exchange(height, 40 - (34 * (static_cast<double>(edges) - first) / gained));
        path += fmt::format("{0:.1f},{1:.0f} {0:.1f},{2:.0f} ", 34 + (220 * seconds / duration), before, height);
    }
    return fmt::format(
        R"(<svg width="300" height="56" role="img" aria-label="{0} to {1} edges in {2:.0f} s"><text x="30" y="43" text-anchor="end">{0}</text>)"
        R"(<polyline points="{3}254,{4:.0f}"/><text x="259" y="{4:.0f}">{1}</text><text x="254" y="54" text-anchor="end">{2:.0f} s</text></svg>)",
        grouped(target.coverage.front().second), grouped(target.edges), duration, path, height);
}

std::string section_of(const Fuzzing& fuzzing) {
    std::string html =
        fmt::format("<h2>Fuzzers</h2><p>Shard {} ran for {:.0f} s, and replayed {}.</p>\n", as_text(fuzzing.shard),
                    fuzzing.seconds, counted(fuzzing.replayed_inputs, "stored input"));
    for (const Fuzzing::Finding& finding : fuzzing.findings) {
        html += fmt::format(
            R"(<article><h3><span class="badge {0}">{0}</span> {1}</h3><small>in {2} · seen {3}</small><pre class="replay">{4}</pre></article>)",
            finding.is_new ? "new" : "still", as_text(finding.cause), as_text(finding.target),
            counted(finding.occurrences, "time"), as_text(finding.replay));
    }
    for (const std::string& path : fuzzing.fixed)
        html += fmt::format(R"(<p><span class="badge fixed">fixed</span> {}</p>)", as_text(path));
    html += "<table><tr><th>Target</th><th>Executions</th><th>Corpus</th><th>Edges covered over time</th></tr>\n";
    for (const Fuzzing::Target& target : fuzzing.targets) {
        html += fmt::format("<tr><td>{} <small>{}</small></td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                            as_text(target.name), as_text(target.kind), grouped(target.executions),
                            grouped(target.corpus_files), plot_of(target));
    }
    return html + "</table>\n";
}

std::string table_of_runs(const std::vector<Run>& runs) {
    std::string html = "<h2>Runs</h2><table><tr><th>Started</th><th>Seed</th><th>Shard</th><th>Cases</th></tr>\n";
    for (const Run& run : runs) {
        html += fmt::format("<tr><td>{}</td><td>{}</td><td>{}/{}</td><td>{}</td></tr>\n", as_text(run.started),
                            run.seed, run.shard.number, run.shard.count, grouped(run.cases));
    }
    return html + "</table>\n";
}

}  // namespace

std::string report_page(const State& state) {
    const runner::CampaignResult& result = state.result;
    std::string html = fmt::format(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
        "content=\"width=device-width\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<title>loadproof: {0}</title><style>{1}</style>\n<h1>{2} <span class=\"badge {3}\">{0}</span></h1>\n<p>{4} "
        "checked.</p>\n",
        state.fuzzing ? std::string(state.verdict()) : verdict_in_words(result, {}), style,
        result.estimator.empty() ? "loadproof check" : as_text(result.estimator), state.verdict(),
        counted(result.cases, "generated case"));
    for (const std::string& gap : state.problems())
        html += fmt::format("<p><strong>Gap:</strong> {}.</p>\n", as_text(gap));
    if (!result.findings.empty()) html += "<h2>Findings, the most harmful first</h2>\n";
    for (const Finding& finding : result.findings) html += article_of(finding);
    if (state.fuzzing) html += section_of(*state.fuzzing);
    return html + table_of_laws(result) + table_of_runs(state.runs) + "</html>\n";
}

}  // namespace loadproof::nights
