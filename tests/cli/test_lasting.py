"""Estimators that are one lasting process."""

import shlex
import subprocess
from pathlib import Path

import pytest
from estimators import TYPES, python, script, survivors
from program import LOADPROOF, ROOT, report

ENV = {"PYTHONPATH": ROOT / "adapters", "LOADPROOF": LOADPROOF}

ENGINE = f"""{TYPES}
import json, os
from serve import serve
open("starts", "a").write(".")
asked = 0

def answer(request):
    global asked
    asked += 1
    print("a library's chatter")
    table = json.loads(open(request["path"], "rb").read())
    layers = payloads(table)
    layer_bytes = table["experts"] * slot(layers)
    if request["quantity"] == "bank_bytes":
        return {{"bytes": len(layers) * layer_bytes}}
    pinned = min(request["pin_budget"] // layer_bytes, len(layers))
    return {{"pinned_layers": list(range(pinned)), "pageable_layers": list(range(pinned, len(layers)))}}

hello = {{"name": "toy", "version": "1", "formats": ["table", "later"], "quantities": ["bank_bytes", "residency"]}}
serve(hello, answer)
"""


def check(engine, *flags, exit):
    return report("check", "--lasting", "--cases", 40, "--jobs", 2, *flags, "--", *python(engine), exit=exit, env=ENV)


def test_the_example():
    result = report(
        "check", "--lasting", "--cases", 5, "--", "python3", "-B", ROOT / "adapters/examples/lasting.py", env=ENV
    )
    assert (result["estimator"], len(result["properties"])) == ("example", 12)


def test_it_is_asked_what_its_hello_declares_and_starts_once_for_each_job():
    result = check(ENGINE, exit=0)
    assert (result["estimator"], result["properties"][-1]["name"]) == ("toy 1", "table.residency.within_budget")
    assert Path("starts").read_text() == "..."


def test_features_in_the_hello_are_all_that_it_meets():
    result = check(
        ENGINE.replace('"name": "toy"', '"features": ["several_*", "host_banks"]'), "--quantity", "bank_bytes", exit=0
    )
    assert {name for name, count in result["features"].items() if count} == {"several_layers", "several_experts"}


@pytest.mark.parametrize(
    ("right", "wrong", "fault", "words"),
    [
        ('"pin_budget"] // layer_bytes', '"pin_budget"] // layer_bytes + 1', "undercount", "on a budget"),
        ('"pin_budget"] // layer_bytes', '"pin_budget"] // layer_bytes // 2', "overcount", "one more layer"),
        ("range(pinned, len", "range(pinned + 1, len", "violation", "layers placed"),
        ("asked += 1", 'return {"unsupported": "all of it"}', "false_refusal", "all of it"),
        ("asked += 1", 'if "Q4_K" in open(request["path"]).read(): os.abort()', "crash", "signal 6"),
        ("asked += 1", 'return {"id": 999}', "crash", "another request"),
        ('{"bytes": len(layers) * layer_bytes}', '{"bytes": "many"}', "crash", "must be a number"),
    ],
)
def test_faults(right, wrong, fault, words):
    (finding,) = check(ENGINE.replace(right, wrong), "--fail-fast", exit=1)["findings"]
    assert (finding["class"], words in finding["detail"], finding["confirmed"]) == (fault, True, True), finding
    assert subprocess.run(shlex.split(finding["replay"]), env={"PYTHONPATH": ENV["PYTHONPATH"]}).returncode == 1


def test_a_fault_that_needs_earlier_requests_is_not_called_confirmed():
    leaky = ENGINE.replace("len(layers) * layer_bytes}", "len(layers) * layer_bytes + (asked > 3)}")
    (finding,) = check(leaky, "--only", "exact", exit=1)["findings"]
    assert (finding["class"], finding["confirmed"]) == ("overcount", False)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("echo no module named torch >&2; exit 1", "no module named torch"),
        ("setsid sleep 987 & sleep 987", "no answer"),
        ("""echo '{"loadproof_adapter": 2}'; sleep 987""", "version 1"),
        ("""echo '{"loadproof_adapter": 1, "formats": []}'; sleep 987""", "no known format"),
    ],
)
def test_one_that_gives_no_hello_cannot_be_judged(body, words):
    scratch = Path("scratch").resolve()
    scratch.mkdir()
    timeout = 0.05 if words == "no answer" else 60
    result = report("check", "--lasting", "--timeout", timeout, "--", script(body), exit=4, env={"TMPDIR": scratch})
    assert words in result["error"]["message"]
    assert (list(scratch.iterdir()), survivors(scratch)) == ([], [])


def test_a_word_of_the_hello_that_means_nothing_is_reported():
    assert check(ENGINE, exit=0)["not_understood"] == ["later"]


def test_a_format_is_asked_in_whatever_case_the_hello_spells_it():
    wrong = ENGINE.replace('"table", "later"', '"TABLE"').replace("len(layers) * layer_bytes}", "0}")
    assert check(wrong, "--fail-fast", exit=1)["findings"][0]["class"] == "undercount"
