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
.passed, .fixed { background: #1a7f37; } .failed, .new { background: #cf222e; } .still { background: #9a6700; }
article { border-top: 1px solid var(--line); padding-bottom: .5rem; }
h3 { font-size: 1.05rem; margin-bottom: .2rem; }
small { opacity: .75; }
pre { background: #8882; padding: .6rem; white-space: pre-wrap; }
.replay { user-select: all; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: left; }
th + th, td + td { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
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
        as_text(finding.first_seen), toll_in_words(finding), finding.is_excused ? " · not held against this run" : "",
        link_to(finding, "README.md"), link_to(finding, "case.json"));
    if (!finding.fails_the_run()) return html + "</article>\n";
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
        verdict_in_words(result, {}), style, result.estimator.empty() ? "loadproof check" : as_text(result.estimator),
        result.passed() ? "passed" : "failed", counted(result.cases, "generated case"));
    for (const std::string& gap : result.gaps) html += fmt::format("<p><strong>Gap:</strong> {}.</p>\n", as_text(gap));
    if (!result.findings.empty()) html += "<h2>Findings, the most harmful first</h2>\n";
    for (const Finding& finding : result.findings) html += article_of(finding);
    return html + table_of_laws(result) + table_of_runs(state.runs) + "</html>\n";
}

}  // namespace loadproof::nights
