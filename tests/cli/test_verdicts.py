"""A `check` passes only where it has earned it, and keeps what it has found however it ends."""

import json
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from estimators import STAT_ONLY, python, script
from program import LOADPROOF, ROOT, report, run

PLANTED = ["--planted", "own_files_only", "--only", "index.exact", "--jobs", "1"]
EXACT = ["--profile", "stat-only", "--only", "exact", "--cases", 5, "--shrink-steps", 30]


def sizer(change="", then=""):
    """The example, with its sum changed."""
    text = STAT_ONLY.read_text().replace("for file in files))\n", f"for file in files){change}, flush=True)\n")
    return ["--", *python(text + then), "{}"]


@pytest.mark.parametrize("is_from_release_0_1", [False, True])
def test_a_known_failure_that_grows_worse_is_a_new_one(is_from_release_0_1):
    report("check", *EXACT, "--write-known", "known.json", *sizer(" - 8"), exit=1)
    known = json.loads(Path("known.json").read_text())
    (entry,) = known["entries"]
    assert entry["got"] == entry["witness"]["expected"]["weight_bytes"] - 8
    if is_from_release_0_1:
        del entry["got"]
        Path("known.json").write_text(json.dumps(known))

    assert report("check", *EXACT, "--known", "known.json", *sizer(" - 8"))["verdict"] == "passed"
    assert report("check", *EXACT, "--known", "known.json", *sizer(" // 2"), exit=1)["findings"]


def test_a_run_with_no_answer_does_not_pass_whatever_is_known():
    dead = ["--", script("exit 1"), "{}"]
    report("check", *EXACT, "--write-known", "known.json", *dead, exit=1)
    assert "answer" in report("check", *EXACT, "--known", "known.json", *dead, exit=1)["gaps"][0]


def test_a_crash_is_seen_where_the_parent_ignores_its_children():
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    crashes = sizer(then="import os\nos.kill(os.getpid(), 9)\n")
    assert report("check", *EXACT, *crashes, exit=1, preexec_fn=ignore_children)["findings"][0]["class"] == "crash"


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_finding_outlives_the_run(end):
    process = subprocess.Popen(
        [LOADPROOF, "check", *PLANTED, "--time", "300"],
        stdout=subprocess.DEVNULL,
        env={"TMPDIR": Path.cwd()},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not any(Path("findings").glob("[!.]*")):
        time.sleep(0.001)
    process.send_signal(end)
    assert process.wait() == -end
    saved = list(Path("findings").glob("[!.]*"))
    assert saved
    for folder in saved:
        run("replay", folder, "--planted", "own_files_only", exit=1)


def test_a_run_that_ends_leaves_only_its_shrunk_findings():
    report("check", *PLANTED, "--cases", 100, exit=1)
    assert [path.name for path in Path("findings").iterdir()] == ["undercount-subfolder"]


@pytest.mark.parametrize("flag", ["--out", "--junit", "--write-known"])
def test_an_output_that_cannot_be_written_stops_the_run_before_any_case(flag):
    Path("file").touch()
    assert "file" in run("check", flag, "file/inside", "--", script("touch asked"), "{}", exit=4).stderr
    assert not Path("asked").exists()


def test_no_output_overwrites_an_input():
    estimator = script("echo 1")
    known = '{"known_failures": 1, "entries": []}'
    Path("known.json").write_text(known)
    Path("alias").symlink_to("known.json")
    for junit in ("./known.json", "alias", estimator):
        said = run("check", "--known", "known.json", "--junit", junit, "--", estimator, "{}", exit=2).stderr
        assert "would overwrite" in said
    run("check", "--junit", estimator, "--", "sh", "-c", f"{estimator} $0", "{}", exit=2)
    assert (Path("known.json").read_text(), "echo 1" in estimator.read_text()) == (known, True)


def test_junit_has_the_counts_that_its_schema_requires():
    run("check", "--cases", 1, "--junit", "junit.xml")
    assert ElementTree.parse("junit.xml").find("testsuite").get("errors") == "0"


def test_replay_names_the_stored_answers_that_it_did_not_ask_for():
    case = ROOT / "corpus/released/llama-1.json"
    arguments = [case, "--format", "gguf", "--", script('stat -c %s "$1"'), "{}"]
    assert report("replay", *arguments)["replayed"][0]["not_asked"] == ["cache_bytes"]
    assert "not asked: the stored cache_bytes of 1 case" in run("replay", *arguments).stdout
