"""Other people's estimators, as commands that run once for each case."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from estimators import BUGS, STAT_ONLY, TABLE, WRAP, python, script, survivors
from program import IS_SANITIZED, LOADPROOF, REGRESSIONS, refusal, report, run

PROFILE = ["--profile", "stat-only"]
FEW = 10 if IS_SANITIZED else 60


def findings(*arguments, **options):
    return report("check", *arguments, exit=1, **options)["findings"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--format safetensors --quantity weight_bytes", "weight_bytes"),
        ("--format safetensors --quantity tensor_bytes", "tensor_bytes"),
        ("--format gguf --quantity weight_bytes", "weight_bytes"),
        ("--format gguf --quantity tensor_bytes", "tensor_bytes"),
        ("--format gguf --quantity bank_bytes", "total_bytes"),
        ("--format table --layout compact", "total_bytes --layout compact --table"),
    ],
)
def test_we_find_nothing_in_ourselves(flags, words):
    result = report(
        "check", *flags.split(), "--cases", FEW, "--", WRAP, *words.split(), "{}", env={"LOADPROOF": LOADPROOF}
    )
    assert [law["name"].rpartition(".")[2] for law in result["properties"]] == ["exact", "damage_refused", "either_way"]


def test_correct_scripts_pass():
    report("check", *PROFILE, "--cases", FEW, "--", *python(STAT_ONLY.read_text()), "{}")
    report("check", "--format", "table", "--cases", FEW, "--", *python(TABLE), "{}")


def test_counting_only_the_folders_own_files():
    (finding,) = findings(*PROFILE, "--fail-fast", "--", *python(BUGS["own files"]), "{}")
    assert (finding["class"], finding["features"], finding["files"]) == ("undercount", ["subfolder"], 1)
    assert finding["confirmed"]

    assert subprocess.run(shlex.split(finding["replay"]), capture_output=True).returncode == 1
    run("replay", finding["path"], *PROFILE, "--", *python(STAT_ONLY.read_text()), "{}")
    run("replay", finding["path"])


def test_summing_raw_tensor_bytes():
    (finding,) = findings("--format", "table", "--fail-fast", "--", *python(BUGS["raw banks"]), "{}")
    assert (finding["class"], finding["layers"] <= 2) == ("undercount", True)


def test_falling_back_on_a_broken_index_is_one_finding():
    (finding,) = findings(*PROFILE, "--cases", 40, "--", *python(BUGS["falls back"]), "{}")
    assert (finding["class"], finding["files"], finding["expected"]) == ("fail_open", 1, None)
    assert (finding["got"], finding["smaller_than_intact"]) == (finding["intact"], False)


def test_what_is_left_out_is_said():
    result = report("check", *PROFILE, "--without", "sub*,crlf", "--cases", FEW, "--", *python(BUGS["own files"]), "{}")
    assert (result["without"], result["features"]["subfolder"]) == (["subfolder", "crlf"], 0)


def test_tolerance_has_two_sides():
    rounds_down = python(STAT_ONLY.read_text().replace("for file in files))\n", "for file in files) // 1024 * 1024)\n"))
    flags = [*PROFILE, "--only", "exact", "--cases", 10]
    report("check", *flags, "--tolerance", "under=1KiB", "--", *rounds_down, "{}")
    assert (
        findings(*flags, "--tolerance", "over=1KiB", "--fail-fast", "--", *rounds_down, "{}")[0]["class"]
        == "undercount"
    )


@pytest.mark.parametrize(
    ("body", "fault", "words"),
    [
        ("exit 3", "false_refusal", "refused a healthy"),
        ("echo Traceback >&2; exit 1", "crash", "status 1; its last words were: Traceback"),
        ("kill -SEGV $$", "crash", "signal 11"),
        ("echo 12 GiB", "crash", "no count"),
        ("echo 1; echo 2", "crash", "more than one"),
        ("echo -5", "crash", "no count"),
        ("exec yes loading", "crash", "flooded"),
        ("exec cat /dev/zero", "crash", "flooded"),
        ("exec cat /dev/zero >&2", "timeout", "no answer"),
        ("trap '' TERM; mktemp >/dev/null; sleep 987 & setsid sleep 987 & wait", "timeout", "no answer"),
        ("echo Loading...; setsid sleep 987 & echo 0", "undercount", "gave 0"),
    ],
)
def test_badly_behaved_children(body, fault, words):
    scratch = Path("scratch").resolve()
    scratch.mkdir()
    flags = ["--only", "exact", "--fail-fast", "--cases", 2, "--timeout", 0.1 if fault == "timeout" else 60]
    (finding,) = findings(*flags, "--", script(body), "{}", env={"TMPDIR": scratch})
    assert (finding["class"], words in finding["detail"]) == (fault, True), finding["detail"]
    assert (list(scratch.iterdir()), survivors(scratch)) == ([], [])


def test_a_command_that_does_not_exist():
    assert "cannot start" in report("check", "--", "./nothing", "{}", exit=4)["error"]["message"]


def test_the_command_goes_to_no_shell_and_each_case_has_a_fresh_path():
    logger = script('printf "%s\\n" "$1" "$2" >>log; exit 7')
    run(
        "check",
        "--only",
        "exact",
        "--cases",
        1,
        "--refusal-exit",
        7,
        "--",
        logger,
        "$(x) --json",
        "--in={}",
        exit=1,
    )
    lines = Path("log").read_text().splitlines()
    assert set(lines[::2]) == {"$(x) --json"}
    assert len(set(lines[1::2])) == len(lines[1::2]) > 1


def test_known_failures_must_be_exact():
    flags = [*PROFILE, "--cases", 15]
    buggy, fixed = python(BUGS["own files"]), python(STAT_ONLY.read_text())
    findings(*flags, "--write-known", "known.json", "--", *buggy, "{}")
    assert "exists" in run("check", *flags, "--write-known", "known.json", "--", *buggy, "{}", exit=2).stderr

    flags += ["--known", "known.json"]
    (known,) = report("check", *flags, "--", *buggy, "{}")["known"]
    assert (known["status"], known["features"], known["hidden"] > 0) == ("still_fails", ["subfolder"], True)
    assert "is fixed" in report("check", *flags, "--junit", "j.xml", "--", *fixed, "{}", exit=1)["gaps"][0]
    assert ElementTree.parse("j.xml").find("testsuite").get("failures") == "1"
    never_refuses = python(BUGS["own files"].replace("sys.exit(3)", "files = []"))
    assert "fail_open" in [finding["class"] for finding in findings(*flags, "--", *never_refuses, "{}")]

    Path("known.json").write_text(Path("known.json").read_text().replace('"subfolder"', '"sub"'))
    assert "entries[0] names the unknown feature" in refusal(*flags, "--", *buggy, "{}", command="check")["message"]


def test_a_case_that_is_not_asked_is_no_pass():
    assert (
        "none of these"
        in run("replay", REGRESSIONS / "broken-index.json", "--without", "index_*", "--", "true", "{}", exit=2).stderr
    )


def tree(folder):
    def content(path):
        if path.is_symlink():
            return path.readlink()
        return (path.stat().st_size, path.open("rb").read(4096)) if path.is_file() else path.is_dir()

    return {path.relative_to(folder): content(path) for path in Path(folder).rglob("*")}


@pytest.mark.parametrize(("flags", "count"), [("", "weight_bytes"), ("--format table", "total_bytes")])
def test_the_suite_is_right_and_its_script_rebuilds_it(flags, count):
    run("suite", "suite", *flags.split())
    rows = json.loads(Path("suite/expected.json").read_text())["checkpoints"]
    assert {row["refuse"] for row in rows} == {True, False}
    for row in rows:
        answer = report("estimate", *["--table"] * bool(flags), f"suite/{row['path']}", exit=3 if row["refuse"] else 0)
        assert row["refuse"] or {**answer, **(answer["banks"] or {})}[count] == row["bytes"]

    subprocess.run(["sh", "suite/rebuild.sh", "again"], check=True, env={"PATH": os.defpath})
    assert tree("again") == tree("suite/checkpoints")
    assert subprocess.run(["sh", "suite/rebuild.sh"], capture_output=True).returncode != 0


def test_a_known_damage_does_not_hide_another_with_the_same_refusal():
    def blind_to(*indexes):
        blind = f"if index.is_file() and index.read_bytes() in {indexes!r}: sys.exit(print(1))\ntry:\n"
        return ["--", *python(STAT_ONLY.read_text().replace("try:\n", blind)), "{}"]

    flags = ["--profile", "stat-only", "--only", "damage_refused", "--cases", 60]
    report("check", *flags, "--write-known", "known.json", *blind_to(b""), exit=1)
    report("check", *flags, "--known", "known.json", *blind_to(b""))
    cut_short = STAT_ONLY.read_text().replace(
        "    print(error, file=sys.stderr)\n", "    if isinstance(error, json.JSONDecodeError): sys.exit(print(1))\n"
    )
    worse = report("check", *flags, "--known", "known.json", "--", *python(cut_short), "{}", exit=1)
    assert {"index_cut_short"} in [set(finding["features"]) for finding in worse["findings"]]


def test_a_built_in_law_runs_on_another_estimator():
    asked = [*PROFILE, "--all-laws", "--only", "index.", "--cases", 20]
    (law,) = report("check", *asked, "--", STAT_ONLY, "{}")["properties"]
    assert (law["name"], law["cases"]) == ("index.unindexed_files", 20)

    every_file = script(
        """find -L "$1" -name '*.safetensors' -printf '%s\\n' | awk '{n += $1} END {printf "%.0f\\n", n}'"""
    )
    finding = report("check", *asked, "--fail-fast", "--", every_file, "{}", exit=1)["findings"][0]
    replayed = subprocess.run(finding["replay"], shell=True, capture_output=True, text=True, check=False)
    assert (replayed.returncode, " in index.unindexed_files: " in replayed.stdout) == (1, True)


def test_built_in_laws_are_asked_only_on_request():
    assert "--all-laws" in run("check", "--only", "index.", "--", STAT_ONLY, "{}", exit=2).stderr


@pytest.mark.parametrize(("margin", "exit"), [("over=1GiB,under=0", 0), ("0", 1)])
def test_two_replies_may_each_be_off_by_the_tolerance(margin, exit):
    by_its_files = script('find "$1" | wc -l')
    asked = ["--all-laws", "--only", "resharding", "--quantity", "tensor_bytes", "--cases", 20, "--shrink-steps", 0]
    run("check", *asked, "--tolerance", margin, "--", by_its_files, "{}", exit=exit)
