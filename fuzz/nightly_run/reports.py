"""fuzzing.json and junit.xml. loadproof joins the first with the laws' results, in summary.json and report.html."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .results import Fuzzing
from .state import State

FUZZING_VERSION = 1


def failing(summary: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in summary["findings"] if each.get("status") != "fixed" and not each.get("excused")]


def junit(summary: dict[str, Any]) -> bytes:
    names = ["corpus", "properties", *(target["name"] for target in summary["targets"])]
    failures: dict[str, list[tuple[str, str]]] = {name: [] for name in names}
    for finding in failing(summary):
        failures.setdefault(finding["target"], []).append((finding["cause"], finding["replay"]))
    failures["finished"] = [("; ".join(summary["problems"]), "")] if summary["problems"] else []

    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(failures)), "failures": str(sum(map(bool, failures.values()))), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", counts, name="loadproof nightly", time=str(summary["seconds"]))
    for name, causes in failures.items():
        case = ElementTree.SubElement(suite, "testcase", classname="nightly", name=name)
        for cause, replay in causes:
            ElementTree.SubElement(case, "failure", message=cause).text = replay
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def write_reports(state: State, fuzzing: Fuzzing, loadproof: Path) -> dict[str, Any]:
    """Gives the summary."""
    record = {**asdict(fuzzing), "problems": fuzzing.gaps}
    state.write(state.folder / "fuzzing.json", json.dumps({"fuzzing": FUZZING_VERSION, **record}).encode())
    summary_file = state.folder / "summary.json"
    complaint = "loadproof is not built"
    if loadproof.exists():
        ended = subprocess.run([loadproof, "merge", "--state", state.folder], capture_output=True, text=True)
        complaint = (
            "" if ended.returncode in (0, 1) else ended.stderr.strip() or "loadproof could not write the summary"
        )
    summary = json.loads(summary_file.read_bytes()) if summary_file.exists() else {}
    if complaint:
        # An earlier run's pass must not stand for this one. The laws' findings keep their records.
        record["findings"] += [
            {"target": "properties", "cause": each["summary"], **each}
            for each in summary.get("findings", [])
            if "status" in each
        ]
        summary |= {"schema": 1, **record, "ok": False, "verdict": "incomplete", "problems": [*fuzzing.gaps, complaint]}
        state.write(summary_file, json.dumps(summary).encode())
        if (page := state.folder / "report.html").exists() and b"<title>loadproof" in page.read_bytes():
            page.unlink()
    state.write(state.folder / "junit.xml", junit(summary))
    return summary
