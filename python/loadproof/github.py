"""Turns the JSON of `loadproof check` into a workflow's annotations and summary: python -m loadproof.github REPORT"""

import html
import json
import os
import sys
from pathlib import Path

from loadproof._checking import Finding, printable
from loadproof._program import Json


def annotation(level: str, title: str, message: str) -> str:
    """Text from a checkpoint must not end the command, or start another."""

    def escaped(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    return f"::{level} title={escaped(title).replace(':', '%3A').replace(',', '%2C')}::{escaped(message)}"


def problems_in(report: Json) -> list[tuple[str, str, str]]:
    """Each has a level, a title and a message."""
    if stop := report.get("refusal") or report.get("error"):
        return [("error", "loadproof did not run", printable(stop["message"]))]
    problems = [("error", "loadproof could not ask all that it should", printable(gap)) for gap in report["gaps"]]
    for each in (finding for finding in report["findings"] if finding.get("status") != "fixed"):
        message = f"{Finding.of(each)}\n  {printable(each['replay'])}"
        problems.append(
            ("warning" if each.get("excused") else "error", f"{each['class']} in {each['property']}", message)
        )
    return problems


def summary_of(report: Json) -> str:
    heading = f"## loadproof {'passed' if report['ok'] else 'failed'}\n\n"
    counts = f"{report['cases']:,} cases, with seed {report['seed']}.\n\n" if "cases" in report else ""
    parts = (
        f"<h3>{html.escape(title)}</h3>\n<pre>{html.escape(message)}</pre>\n\n"
        for _, title, message in problems_in(report)
    )
    return heading + counts + "".join(parts)


def main() -> int:
    report = json.loads(Path(sys.argv[1]).read_bytes())
    for problem in problems_in(report):
        print(annotation(*problem))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(summary_of(report))
    return 0 if report["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
