"""Another estimator's nightly run: its state, its shards and its page."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from estimators import BUGS, STAT_ONLY, python, script
from program import LOADPROOF, refusal, report, run

from schemas import validate_report

ASKED = ["--profile", "stat-only", "--cases", 16]
TWO_FAULTS = BUGS["own files"].replace("sys.exit(3)", "files = []")


def night(text, state="state", *flags, exit=1):
    return report("check", *ASKED, "--state", state, *flags, "--", *python(text), "{}", exit=exit)


def summary_of(state="state"):
    summary = json.loads(Path(state, "summary.json").read_text())
    validate_report("merge", summary)
    return summary


def statuses(result):
    return [(finding["features"], finding["status"]) for finding in result["findings"]]


def test_a_finding_is_new_then_still_then_fixed():
    assert statuses(night(BUGS["own files"])) == [(["subfolder"], "new")]
    summary = summary_of()
    summary["findings"][0]["first_seen"] = "2020-02-29"
    Path("state/summary.json").write_text("\ufeff" + json.dumps(summary, indent=2).replace("\n", "\r\n"))
    Path("state").rename("moved")

    again = night(BUGS["own files"], "moved", "--seed", 2)
    assert (statuses(again), again["findings"][0]["first_seen"]) == ([(["subfolder"], "still")], "2020-02-29")
    assert (
        statuses(night(STAT_ONLY.read_text(), "moved", exit=0))
        == statuses(summary_of("moved"))
        == [(["subfolder"], "fixed")]
    )
    assert statuses(night(BUGS["own files"], "moved")) == [(["subfolder"], "new")]
    assert [path.name for path in Path("moved/findings").iterdir()] == ["undercount-subfolder"]


def test_junit_has_a_finding_that_this_run_did_not_ask_about():
    night(BUGS["own files"], "state", "--only", "exact")
    night(STAT_ONLY.read_text(), "state", "--only", "refused", "--junit", "junit.xml", exit=0)
    (skipped,) = ElementTree.parse("junit.xml").findall(".//skipped/..")
    assert skipped.get("name").endswith("exact: undercount-subfolder")


def test_a_broken_estimator_has_fixed_nothing():
    night(BUGS["own files"])
    findings = night("raise SystemExit(1)", "state", "--only", "exact", "--shrink-steps", 5)["findings"]
    (earlier,) = (finding for finding in findings if finding["features"] == ["subfolder"])
    assert (earlier["status"], earlier["got"]) == ("still", None)
    assert earlier["detail"].startswith("now it fails as crash")


def test_a_random_seed_is_printed_and_can_be_run_again():
    first = run("check", "--json", "--seed", "random", "--cases", 3)
    seed = json.loads(first.stdout)["seed"]
    assert (first.stderr, run("check", "--json", "--seed", seed, "--cases", 3).stdout) == (
        f"loadproof: seed {seed}\n",
        first.stdout,
    )


def test_two_shards_merged_are_one_run():
    def essence(result):
        fields = ("class", "features", "hits", "worst_ratio", "status")
        return result["cases"], [[finding[field] for field in fields] for finding in result["findings"]]

    whole = night(TWO_FAULTS, "whole")
    shards = [night(TWO_FAULTS, f"shard{number}", "--shard", f"{number}/2") for number in (1, 2)]
    assert {name: sum(shard["damages"][name] for shard in shards) for name in whole["damages"]} == whole["damages"]
    for _ in range(2):
        merged = report("merge", "shard1", "shard2", "shard1", "--state", "state", exit=1)
        assert essence(merged) == essence(summary_of()) == essence(whole)
    assert len(list(Path("state/findings").iterdir())) == len(whole["findings"]) > 1

    for number in (1, 2):
        night(STAT_ONLY.read_text(), f"shard{number}", "--shard", f"{number}/2", exit=0)
    assert {status for _, status in statuses(report("merge", "shard1", "shard2", "--state", "state"))} == {"fixed"}


def test_a_shard_without_its_findings_is_no_pass():
    night(BUGS["own files"], "shard")
    shutil.rmtree("shard/findings")
    (gap,) = report("merge", "shard", "--state", "state", exit=1)["gaps"]
    assert "undercount-subfolder, whose folder is gone" in gap


def test_merged_findings_keep_their_own_commands():
    night(BUGS["own files"], "files")
    report("check", "--cases", 2, "--format", "gguf", "--state", "gguf", "--", script("echo 1"), "{}", exit=1)
    run("merge", "files", "--state", "state", exit=1)
    for shard in ("gguf", "state"):
        findings = report("merge", shard, "--state", "state", exit=1)["findings"]
        assert {(each["property"].split(".")[0], "stat-only" in each["replay"]) for each in findings} == {
            ("safetensors", True),
            ("gguf", False),
        }


def test_an_older_shard_is_pointed_out():
    night(BUGS["own files"])
    shutil.copytree("state", "old")
    night(STAT_ONLY.read_text(), exit=0)
    assert "old is older than state" in run("merge", "old", "--state", "state", exit=1).stderr


@pytest.mark.parametrize("is_repaired", [True, False])
def test_a_killed_run_loses_nothing(is_repaired):
    stalls = script('ls state/findings/*unshrunk >/dev/null 2>&1 && touch stalled && exec sleep 60; exec "$@"')
    command = [LOADPROOF, "check", *map(str, ASKED), "--state", "state", "--", stalls, *python(BUGS["own files"]), "{}"]
    with subprocess.Popen(command, env={"TMPDIR": str(Path.cwd()), "PATH": "/usr/bin:/bin"}) as process:
        while not Path("stalled").exists():
            assert process.poll() is None
            time.sleep(0.02)
        assert "another run" in refusal("--state", "state", command="check")["message"]
        process.kill()
    assert (summary_of()["verdict"], summary_of()["gaps"]) == ("failed", ["the run did not finish"])

    if is_repaired:
        assert [status for _, status in statuses(night(STAT_ONLY.read_text(), exit=0))] == ["fixed"]
    else:
        assert statuses(night(BUGS["own files"])) == [(["subfolder"], "still")]
        assert [path.name for path in Path("state/findings").iterdir()] == ["undercount-subfolder"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("summary.json", "{}"),
        ("summary.json", '{"loadproof_state": 2}'),
        ("summary.json", '{"loadproof_state": 1'),
        ("report.html", "mine"),
    ],
)
def test_another_programs_files_are_not_overwritten(name, text):
    Path("state").mkdir()
    Path("state", name).write_text(text)
    assert name in refusal("--state", "state", "--cases", 1, command="check")["message"]
    assert [(path.name, path.read_text()) for path in Path("state").iterdir()] == [(name, text)]


@pytest.mark.parametrize(
    "words", ["--shard 0/2", "--shard 3/2", "--shard 1", "--seed chance", "--time 6x", "--state a --out b"]
)
def test_misuse(words):
    run("check", *words.split(), exit=2)


def test_a_time_has_a_unit():
    assert report("check", "--time", "0.005m", "--only", "plan.placed_once")["cases"] > 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_page_in_a_browser():
    markup = "</pre><script>document.title='run'</script><img src=x>"
    night(BUGS["own files"])
    night(f"raise SystemExit({markup!r})", "state", "--only", "either", "--shrink-steps", 5)
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=profile",
    ]
    dom = subprocess.check_output(
        [*browser, "--dump-dom", Path("state/report.html").resolve().as_uri()], text=True, timeout=120
    )
    assert ("<title>loadproof: FAILED with 1 finding</title>" in dom, dom.count("<article>")) == (True, 2)
    assert ("&lt;script&gt;" in dom, "<script" in dom, "<img" in dom) == (True, False, False)
    links = re.findall(r'href="(.*?)"', dom)
    assert [Path("state", link).is_file() for link in links] == [True] * 4


def test_the_fuzzers_part_joins_the_summary_and_the_page():
    Path("state").mkdir()
    run("merge", "--state", "state", exit=3)
    assert list(Path("state").iterdir()) == []

    run("check", "--state", "state", "--only", "index.exact", "--cases", 3)
    found = {"target": "size", "cause": "<b>", "path": "p", "replay": "r", "occurrences": 1, "is_new": True}
    fuzzing = {"fuzzing": 1, "shard": "1/1", "started": "", "seconds": 1, "replayed_inputs": 2, "targets": []}
    fuzzing |= {"findings": [], "fixed": [], "problems": [], "is_over": True}
    for more, verdict in (({}, "passed"), ({"problems": ["cut"]}, "incomplete"), ({"findings": [found]}, "failed")):
        Path("state/fuzzing.json").write_text(json.dumps(fuzzing | more))
        run("merge", "--state", "state", exit=0 if verdict == "passed" else 1)
        joined = json.loads(Path("state/summary.json").read_text())
        assert (joined["verdict"], joined["ok"], joined["property_cases"]) == (verdict, verdict == "passed", 3)
    assert (joined["findings"], "&#60;b&#62;" in Path("state/report.html").read_text()) == ([found], True)

    Path("state/fuzzing.json").write_text("{bad")
    assert "fuzzing.json" in run("merge", "--state", "state", exit=3).stderr
