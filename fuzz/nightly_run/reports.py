"""summary.json, junit.xml and report.html."""

import json
from dataclasses import asdict
from xml.etree import ElementTree

from .page import page
from .results import Summary
from .state import State


def summary_json(summary: Summary) -> str:
    fields = {**asdict(summary), "problems": summary.gaps}
    return json.dumps({"schema": 1, "ok": summary.verdict == "passed", "verdict": summary.verdict, **fields}) + "\n"


def junit(summary: Summary) -> bytes:
    names = ["corpus", "properties", *(target.name for target in summary.targets)]
    failures: dict[str, list[tuple[str, str]]] = {name: [] for name in names}
    for finding in summary.findings:
        failures.setdefault(finding.target, []).append((finding.cause, finding.replay))
    failures["finished"] = [(gap, "") for gap in summary.gaps]

    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(failures)), "failures": str(sum(map(bool, failures.values()))), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", counts, name="loadproof nightly", time=str(summary.seconds))
    for name, causes in failures.items():
        case = ElementTree.SubElement(suite, "testcase", classname="nightly", name=name)
        for cause, replay in causes:
            ElementTree.SubElement(case, "failure", message=cause).text = replay
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def write_reports(state: State, summary: Summary) -> None:
    state.write(state.folder / "summary.json", summary_json(summary).encode())
    state.write(state.folder / "junit.xml", junit(summary))
    state.write(state.folder / "report.html", page(summary).encode(errors="replace"))
