"""Runs the built loadproof, and holds every JSON report to the rules that all of them share."""

import json
import os
import subprocess
from pathlib import Path

from schemas import validate_report

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOADPROOF_BUILD", ROOT / "build/release")).resolve()
LOADPROOF = BUILD / "loadproof"
REGRESSIONS = ROOT / "corpus/regressions"
IS_SANITIZED = "-fsanitize=address" in (BUILD / "CMakeCache.txt").read_text()

KiB, MiB, GiB = 2**10, 2**20, 2**30


def run(*arguments, exit=0, env=None, **options):
    command = [LOADPROOF, *map(str, arguments)]
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment, **options)
    assert exit is None or result.returncode == exit, result.stdout[:3000] + result.stderr[-3000:]
    return result


def report(command, *arguments, exit=0, **options):
    result = run(command, "--json", *arguments, exit=exit, **options)
    parsed = json.loads(result.stdout)
    validate_report(command, parsed)
    assert parsed["ok"] == (result.returncode == 0)
    return parsed


def refusal(*arguments, command="estimate", **options):
    refused = report(command, *arguments, exit=3, **options)["refusal"]
    assert (refused["file"] or "") in refused["message"]
    return refused


def warnings_in(estimate):
    return {warning["code"]: warning["message"] for warning in estimate["warnings"]}
