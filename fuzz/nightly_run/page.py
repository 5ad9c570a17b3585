"""The report as one page that needs no script and no network."""

from html import escape

from .results import Finding, Summary, TargetResult

STYLE = """
:root { color-scheme: light dark; --line: #8884; --plot: #3b82c4; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 span { padding: .1em .5em; border-radius: .3em; color: #fff; }
.passed { background: #1a7f37; } .failed { background: #cf222e; } .incomplete { background: #9a6700; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: right; }
td { font-variant-numeric: tabular-nums; }
th:first-child, td:first-child { text-align: left; }
small { opacity: .7; }
pre { background: #8882; padding: .6rem; overflow-x: auto; }
svg { display: block; margin-left: auto; font-size: 10px; fill: currentColor; }
polyline { fill: none; stroke: var(--plot); stroke-width: 2; }
"""
COLUMNS = ("Target", "Executions", "A second", "Corpus", "Findings", "Edges covered over time")


def plot(target: TargetResult) -> str:
    """A step plot from the first count to the last, with both written beside it."""
    if not target.coverage:
        return ""
    left, width, top, height = 34, 220, 6, 34
    first, last = target.coverage[0][1], target.edges
    duration = max(target.seconds, target.coverage[-1][0], 0.01)
    points, y = [], top + height
    for seconds, edges in [*target.coverage, (duration, last)]:
        x = round(left + width * seconds / duration, 1)
        points.append(f"{x},{y}")
        y = round(top + height * (1 - (edges - first) / max(last - first, 1)))
        points.append(f"{x},{y}")
    return (
        f'<svg width="300" height="56" role="img" aria-label="{first} to {last} edges in {duration:.0f} s">'
        f'<text x="{left - 4}" y="{top + height + 3}" text-anchor="end">{first:,}</text>'
        f'<polyline points="{" ".join(dict.fromkeys(points))}"/>'
        f'<text x="{left + width + 5}" y="{y + 3}">{last:,}</text>'
        f'<text x="{left + width}" y="54" text-anchor="end" opacity=".7">{duration:.0f} s</text></svg>'
    )


def target_row(target: TargetResult, summary: Summary) -> str:
    findings = sum(finding.target == target.name for finding in summary.findings)
    cells = [f"{escape(target.name)} <small>{escape(target.kind)}</small>"]
    cells += [f"{count:,}" for count in (target.executions, target.rate, target.corpus_files, findings)]
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in [*cells, plot(target)]) + "</tr>"


def finding_section(finding: Finding) -> str:
    age = "new" if finding.is_new else "from an earlier run"
    return (
        f"<h3>{escape(finding.target)}: {escape(finding.cause)} <small>{age}, seen {finding.occurrences}×</small></h3>"
        f"<pre>{escape(finding.replay)}</pre>"
    )


def listing(title: str, items: list[str]) -> str:
    return f"<h2>{title}</h2><ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>" if items else ""


def page(summary: Summary) -> str:
    findings = "".join(map(finding_section, summary.findings))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>loadproof nightly: {summary.verdict}</title><style>{STYLE}</style>
<h1>loadproof nightly <span class="{summary.verdict}">{summary.verdict}</span></h1>
<p>Started {summary.started}, ran {summary.seconds:,.0f} s, shard {summary.shard}, seed {summary.seed}.
{summary.replayed_inputs:,} stored inputs replayed, {summary.property_cases:,} generated cases checked,
{sum(target.executions for target in summary.targets):,} fuzzer executions.</p>
{listing("Problems", summary.gaps)}
{"<h2>Findings</h2>" + findings if findings else ""}
<h2>Targets</h2>
<table><tr>{"".join(f"<th>{column}</th>" for column in COLUMNS)}</tr>
{"".join(target_row(target, summary) for target in summary.targets)}</table>
{listing("Earlier findings that no longer fail", summary.fixed)}
</html>
"""
