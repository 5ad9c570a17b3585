import json
import os
import shlex
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from program import ROOT

FUZZ_BUILD = os.environ.get("LOADPROOF_FUZZ_BUILD")
pytestmark = pytest.mark.skipif(not FUZZ_BUILD, reason="LOADPROOF_FUZZ_BUILD is not set; see scripts/test --sanitize")


def command(targets, seconds, *flags):
    flags = ["--targets", targets, "--time", f"{seconds}s", "--jobs", "1", "--build", FUZZ_BUILD, *flags]
    return [ROOT / "fuzz/nightly", "--state", "state", *flags]


def summary():
    return json.loads(Path("state/summary.json").read_text())


def nightly(*arguments, exit):
    result = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600)
    assert result.returncode == exit, result.stdout + result.stderr
    return summary()


def findings_of(target, wanted, *flags):
    """A slow machine may need several short runs, which carry on from one another."""
    for _ in range(10):
        subprocess.run(command(target, 8, *flags), timeout=600)
        if len(summary()["findings"]) >= wanted:
            break
    assert summary()["verdict"] == "failed"
    for finding in summary()["findings"]:
        assert subprocess.run(shlex.split(finding["replay"]), capture_output=True).returncode != 0
    return {
        finding["cause"]: Path(finding["path"], f"{target}.input").read_bytes() for finding in summary()["findings"]
    }


def test_planted_bugs_are_found_minimised_reported_and_reproduced():
    assert findings_of("canary", 2) == {
        "broken law: a comma is refused by name": b",5",
        "heap-buffer-overflow in loadproof::fuzz::parse_size_carelessly": b"5.",
    }
    assert "a comma is refused by name" in Path("state/report.html").read_text()
    assert len(ElementTree.parse("state/junit.xml").findall(".//testcase[@name='canary']/failure")) == 2
    assert [finding["is_new"] for finding in nightly("size", 1, exit=1)["findings"]] == [False, False]


def test_hangs_and_memory_blow_ups_are_findings():
    assert findings_of("greedy_canary", 2, "--input-timeout", "1") == {"timeout": b"-", "out-of-memory": b","}


def test_a_clean_run_passes_and_a_shard_takes_its_share():
    result = nightly("size,bytes,names", 3, "--shard", "2/2", exit=0)
    (target,) = result["targets"]
    assert (result["ok"], target["name"]) == (True, "bytes")
    assert min(target["executions"], target["corpus_files"], len(target["coverage"]), result["property_cases"]) > 0


def test_a_killed_run_is_no_pass_and_loses_nothing():
    nightly("size", 1, exit=0)
    before = set(Path("state/corpus/size").iterdir())
    process = subprocess.Popen(command("size", 600))
    while summary()["ok"] and process.poll() is None:
        time.sleep(0.02)

    second = subprocess.run(command("size", 1), capture_output=True, text=True)
    assert (second.returncode, "another run" in second.stderr) == (4, True)
    process.kill()
    process.wait()
    assert summary()["verdict"] == "incomplete"
    assert ElementTree.parse("state/junit.xml").find("testsuite").get("failures") == "1"
    assert before <= set(Path("state/corpus/size").iterdir())

    # An artifact that a killed run had not yet looked at.
    Path("state/inbox/canary").mkdir(exist_ok=True)
    Path("state/inbox/canary/crash-" + "1" * 40).write_text("21,5GiB")
    found = nightly("size", 1, exit=1)["findings"][0]
    assert Path(found["path"], "original/canary.input").read_text() == "21,5GiB"


def test_someone_elses_folder_is_left_alone():
    Path("state").mkdir()
    Path("state/summary.json").write_text('{"mine": true}')
    assert nightly("size", 1, exit=4) == {"mine": True}


def test_a_run_that_is_stopped_while_it_minimises_reports_the_failure():
    process = subprocess.Popen(command("canary", 600))
    while process.poll() is None and not any(Path("state/inbox/canary").glob("crash-*")):
        time.sleep(0.005)
    process.terminate()
    assert process.wait() != 0
    assert "canary" in [finding["target"] for finding in summary()["findings"]]


def test_an_export_that_cannot_be_written_stops_the_run_at_its_start():
    Path("file").touch()
    assert nightly("size", 600, "--export", "file/inside", exit=4)["targets"] == []
