#!/usr/bin/env python3
"""Holds the real tools to the laws, and rewrites their parts of docs/scoreboard.md: bench/scoreboard.py [TOOL...]"""

import os
import re
import resource
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from common import ROOT, Report, peers, publish, report, table

CASES = 100
MARKS = ROOT / "bench/scoreboard"
# The group that each is installed with.
TOOLS = {
    "safetensors": "judges",
    "ggml": "judges",
    "huggingface_hub": "peers",
    "gguf_py": "peers",
    "hf_mem": "peers",
    "freetoken": "freetoken",
}


def limit_memory() -> None:
    # Given a damaged count, gguf-py allocates until the machine runs out.
    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))


def run_campaign(tool: str, out: str) -> Report:
    home = peers(TOOLS[tool])
    command = [home / TOOLS[tool] / "bin/python", "-B", ROOT / f"adapters/for_{tool}.py"]
    if tool == "ggml":
        command.append(home / "llama.cpp/lib/libggml-base.so")
    flags = ["--lasting", "--cases", CASES, "--jobs", 1, "--out", out]
    return report("check", *flags, "--", *command, preexec_fn=limit_memory, env={**os.environ, "PYTHONHASHSEED": "0"})


def reading_of(tool: str, finding: Report) -> str | None:
    """What the finding means, given what the tool claims."""
    mark = " ".join([finding["property"].split(".")[0], finding["class"], *finding["features"]])
    readings: dict[str, str] = tomllib.loads((MARKS / "readings.toml").read_text()).get(tool, {})
    return next((text for pattern, text in readings.items() if re.search(pattern, mark)), None)


def score(tool: str) -> bool:
    """False if some finding has no reading yet."""
    with tempfile.TemporaryDirectory() as out:
        result = run_campaign(tool, out)
        shutil.rmtree(MARKS / tool, ignore_errors=True)
        rows = []
        for finding in result["findings"]:
            (MARKS / tool).mkdir(exist_ok=True)
            kept = MARKS / tool / f"{Path(finding['path']).name}.json"
            shutil.copy(Path(finding["path"]) / "case.json", kept)
            case = f"[{', '.join(finding['features']) or 'the plainest case'}](../{kept.relative_to(ROOT)})"
            rows.append((f"`{finding['class']}`", case, reading_of(tool, finding) or "**Not read yet**"))
    summary = f"{result['estimator']}: {len(rows) or 'no'} findings in {result['cases']:,} cases."
    details = "\n\n" + table(("Class", "Minimal case", "Reading"), rows) if rows else ""
    publish("scoreboard.md", tool, summary + details)
    return all(reading_of(tool, finding) for finding in result["findings"])


if __name__ == "__main__":
    are_read = [score(tool) for tool in sys.argv[1:] or TOOLS]
    sys.exit(0 if all(are_read) else f"check each new finding against the tool's claims, in {MARKS}/readings.toml")
