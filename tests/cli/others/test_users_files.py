"""No run loses what loadproof did not write, keeps a stale pass, or saves a secret."""

import resource
import signal
from pathlib import Path

import pytest
from estimators import BUGS, python
from program import REGRESSIONS, refusal, report, run

ASKED = ["--profile", "stat-only", "--cases", 16]
OWN = ["--only", "index.exact", "--cases", 1, "--in-memory"]
TOKEN = "hf_" + "aB3" * 11 + "z"


def with_room_for(count):
    """A longer file cannot be written, as on a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (count, count))

    return {"preexec_fn": limit}


def test_a_state_spares_the_users_drafts_page_and_notes():
    Path("state/.draft-2026-blog").mkdir(parents=True)
    run("check", *OWN, "--state", "state")
    assert Path("state/.draft-2026-blog").exists()
    Path("state/report.html").write_text("mine")
    assert "did not write" in refusal(*OWN, "--state", "state", command="check")["message"]
    assert Path("state/report.html").read_text() == "mine"


@pytest.mark.parametrize(
    "text", ["mine", '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites><testsuite name="pytest">']
)
def test_junit_replaces_only_its_own_report(text):
    Path("theirs.xml").write_text(text)
    run("check", *OWN, "--junit", "theirs.xml", exit=2)
    assert Path("theirs.xml").read_text() == text
    run("check", *OWN, "--junit", "ours.xml", exit=4, **with_room_for(20))
    for _ in range(2):
        run("check", *OWN, "--junit", "ours.xml")


def test_a_run_that_cannot_write_its_state_leaves_no_pass():
    run("check", *OWN, "--state", "state")
    run("check", *OWN, "--state", "state", exit=4, **with_room_for(20))
    assert [path.name for path in Path("state").iterdir()] == ["findings"]
    run("check", *OWN, "--state", "state")


@pytest.mark.parametrize(
    "words",
    [
        ["make", REGRESSIONS / "mixed-quant-banks.json", "out"],
        ["generate", "out"],
        ["suite", "out", "--profile", "stat-only"],
        ["keep", REGRESSIONS / "mixed-quant-banks.json", "out", "--into", "."],
    ],
    ids=lambda words: words[0],
)
def test_a_command_that_met_a_full_disk_can_be_run_again(words):
    run(*words, exit=4, **with_room_for(100))
    run(*words)


@pytest.mark.parametrize("said", ["", "import os, sys; sys.exit('no access for ' + os.environ['MY_PASSWORD'])"])
def test_no_secret_reaches_a_finding_a_page_or_junit(said):
    secrets = ["env", f"HF_TOKEN={TOKEN}", "MY_PASSWORD=swordfish", "HUB=https://me:swordfish@example.org"]
    estimator = python(said or BUGS["own files"])
    result = run("check", *ASKED, "--state", "state", "--junit", "state.xml", "--", *secrets, *estimator, "{}", exit=1)
    saved = [path for path in Path().rglob("*") if path.suffix in (".md", ".html", ".xml", ".json") and path.is_file()]
    text = result.stdout + result.stderr + "".join(path.read_text(errors="replace") for path in saved)
    assert (TOKEN in text, "swordfish" in text, 'HF_TOKEN="$HF_TOKEN"' in text) == (False, False, True)


def test_a_hang_is_not_merged_into_a_wrong_answer():
    index = '"$1/model.safetensors.index.json"'
    script = f"[ -p {index} ] && exec cat {index}; [ -L {index} ] && [ ! -e {index} ] && exec echo 63; exit 3"
    words = ["--only", "damage", "--timeout", 0.5, "--shrink-steps", 30, "--", "sh", "-c", script, "sh", "{}"]
    assert {each["class"] for each in report("check", *words, exit=1)["findings"]} == {"fail_open", "timeout"}
