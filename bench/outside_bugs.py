#!/usr/bin/env python3
"""Runs a default `check` against bugs in outside estimators, and rewrites docs/outside-bugs.md.

bench/outside_bugs.py reports | blind
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from common import CORES, ROOT, Report, loadproof, publish, report, table

PATHS = [str(ROOT / folder) for folder in ("adapters", "adapters/examples", "bench/reports")]
sys.path[:0] = PATHS
import planted  # noqa: E402, F401  # It brings in every reduction.
from reduction import REDUCTIONS  # noqa: E402

PYTHON = [sys.executable, "-SB"]
REHEARSED = {
    "ggml-org/llama.cpp/issues/27872": ("loads_anyway", "loads a model that it has found too large"),
    "vllm-project/vllm/issues/7256": ("short_profile", "measures a step that is smaller than a real one"),
    "unslothai/unsloth/pull/6704": ("small_reserve", "allows less for CUDA's context than that takes"),
}


def first_finding(*words: object) -> Report | None:
    environment = os.environ | {"PYTHONPATH": ":".join(PATHS), "LOADPROOF": str(loadproof())}
    with tempfile.TemporaryDirectory() as out:
        flags = ("--fail-fast", "--jobs", 1, "--shrink-steps", 300, "--out", out)
        result = report("check", *flags, *words, env=environment, stderr=subprocess.DEVNULL)
    return next((finding for finding in result["findings"] if finding["confirmed"]), None)


def caught_as(finding: Report | None) -> str:
    if finding is None:
        return "**Missed**"
    return f"`{finding['class']}`" + "".join(f" {feature}" for feature in finding["features"])


def score_reports() -> None:
    runs: list[tuple[str, str, str, list[object]]] = [
        (
            each.report,
            each.mistake,
            each.flags,
            ["--lasting", "--", *PYTHON, ROOT / "bench/reports/planted.py", each.report],
        )
        for each in REDUCTIONS
    ]
    for path, (name, mistake) in REHEARSED.items():
        runs.append((path, mistake, "--rehearse", ["--", *PYTHON, ROOT / "bench/reports/small_engine.py", name, "{}"]))
    with ThreadPoolExecutor(CORES) as pool:
        findings = list(pool.map(lambda run: first_finding(*run[2].split(), *run[3]), runs))
    rows = [
        (
            f"[{path.split('/')[1]} {path.split('/')[-1]}](https://github.com/{path})",
            mistake,
            f"`{flags}`" if flags else "",
            caught_as(finding),
        )
        for (path, mistake, flags, _), finding in zip(runs, findings, strict=True)
    ]
    summary = f"**{sum(map(bool, findings))} of the {len(runs)}** reductions are caught and shrunk."
    publish(
        "outside-bugs.md", "reports", f"{summary}\n\n{table(('Report', 'The reduction…', 'Flags', 'Caught as'), rows)}"
    )


def score_blind_bugs() -> None:
    estimator = [*PYTHON, str(ROOT / "bench/blind/estimator.py")]
    bugs: list[Report] = json.loads(subprocess.check_output([*estimator, "--list"]))

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        # What the estimator gets wrong with no bug switched on must not count as a catch.
        for form, quantity in {(bug["format"], bug["quantity"]) for bug in bugs}:
            flags = ("--lasting", "--out", scratch, "--write-known", f"{scratch}/{form}-{quantity}.json")
            report("check", *flags, "--", *estimator, "none", form, quantity)

        def catch(bug: Report) -> Report | None:
            known = f"{scratch}/{bug['format']}-{bug['quantity']}.json"
            return first_finding(
                "--lasting", "--known", known, "--", *estimator, bug["name"], bug["format"], bug["quantity"]
            )

        findings = list(pool.map(catch, bugs))
    rows = [
        (bug["format"], bug["mistake"].replace("*", "\\*"), caught_as(finding))
        for bug, finding in zip(bugs, findings, strict=True)
    ]
    summary = f"Today's default run catches **{sum(map(bool, findings))} of the {len(bugs)}**."
    publish("outside-bugs.md", "blind", f"{summary}\n\n{table(('Format', 'It…', 'Caught as'), rows)}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("reports", "blind"):
        {"reports": score_reports, "blind": score_blind_bugs}[part]()
