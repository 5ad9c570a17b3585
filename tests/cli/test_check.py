import json
import shlex
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from program import IS_SANITIZED, LOADPROOF, REGRESSIONS, refusal, report, run

PLANTED = ["--planted", "own_files_only", "--only", "index.exact", "--cases", 100]


@pytest.mark.skipif(IS_SANITIZED, reason="the release build runs it, and a shorter campaign runs here")
def test_the_default_run_passes_and_reaches_everything():
    result = report("check")
    assert result["cases"] >= 20_000
    assert result["loader_cases"] >= 1000
    assert all(law["held"] and law["cases"] > 0 for law in result["properties"])
    assert min({**result["features"], **result["damages"], **result["types"]}.values()) > 0
    assert (result["sizes"]["files"]["least"], result["sizes"]["files"]["most"] >= 200) == (1, True)


def test_one_seed_gives_one_result_whatever_the_jobs():
    results = [report("check", "--seed", 7, "--cases", 60, "--jobs", jobs) for jobs in (1, 3)]
    assert results[0] == results[1]
    assert results[0]["features"] != report("check", "--seed", 8, "--cases", 60)["features"]
    assert report("check", *PLANTED, "--jobs", 1, exit=1) == report("check", *PLANTED, "--jobs", 3, exit=1)


def test_a_finding_replays_by_its_own_command_and_holds_for_the_reference():
    (finding,) = report("check", *PLANTED, "--out", "it's out", "--junit", "junit.xml", exit=1)["findings"]
    assert (finding["class"], finding["features"], finding["files"]) == ("undercount", ["subfolder"], 1)
    assert finding["path"] == "it's out/undercount-subfolder"

    replayed = subprocess.run(shlex.split(finding["replay"]), capture_output=True, text=True)
    assert (replayed.returncode, "undercount in index.exact" in replayed.stdout) == (1, True)
    run("replay", finding["path"])
    assert report("estimate", f"{finding['path']}/checkpoint")["weight_bytes"] == finding["expected"]
    assert "sub/a.safetensors" in Path(finding["path"], "README.md").read_text()
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == "1"


def test_a_finding_replaces_nothing():
    mine = Path("findings/undercount-subfolder/case.json")
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert report("check", *PLANTED, exit=1)["findings"][0]["path"] == "findings/undercount-subfolder-2"
    assert mine.read_text() == "mine"


def test_a_finding_that_cannot_be_saved_is_an_error():
    Path("file").touch()
    assert "file" in run("check", *PLANTED, "--out", "file", exit=4).stderr


def test_replay_holds_us_to_the_stored_answer():
    case = json.loads((REGRESSIONS / "shard-in-subfolder.json").read_text())
    case["expected"]["weight_bytes"] += 1
    Path("case.json").write_text(json.dumps(case))
    (broken,) = report("replay", "case.json", exit=1)["replayed"][0]["broken"]
    assert (broken["law"], broken["class"]) == ("stored_answer", "undercount")


def test_replaying_nothing_is_not_a_pass():
    assert refusal(".", command="replay")["code"] == "missing_file"


def test_make_writes_only_into_a_new_or_empty_folder():
    case = REGRESSIONS / "shard-in-subfolder.json"
    assert run("make", case, "new").stdout == "new\n"
    assert report("estimate", "new")["weight_bytes"] == 177_463_841_024
    assert Path("new/tensors/native-QB.safetensors").stat().st_size == 753_692_264
    assert "not empty" in refusal(case, "new", command="make")["message"]


def test_ctrl_c_leaves_no_pass_and_no_files(monkeypatch):
    scratch = Path("scratch").resolve()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [LOADPROOF, "check", "--time", "300", "--json", "--junit", "junit.xml"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    while process.poll() is None and not any(scratch.iterdir()):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate()[0])["ok"] is False
    assert (process.returncode, list(scratch.iterdir())) == (-signal.SIGINT, [])
    assert "did not finish" in Path("junit.xml").read_text()
