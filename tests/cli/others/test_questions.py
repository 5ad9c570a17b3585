"""The questions about caches and GPUs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from estimators import python, script
from program import BUILD, IS_SANITIZED, LOADPROOF, ROOT, report, run

ENV = {"LOADPROOF": LOADPROOF, "PYTHONPATH": f"{ROOT}/adapters:{ROOT}/adapters/examples:{ROOT}/bench/reports"}
RIGHT = ["--lasting", "--", sys.executable, "-SB", ROOT / "adapters/examples/serving.py"]
FEW = 4 if IS_SANITIZED else 25


def adapter(quantity, expression, **hello):
    hello |= {"formats": ["gguf"], "quantities": [quantity]}
    program = f"""
from serve import serve
from serving import plan
from serving_faults import GIB, cache, need, parts, tied_output_once, unknown_is_no
def answer(request):
    memory = request.get("device_memory")
    return {{"bytes": int({expression})}}
serve({hello!r}, answer)"""
    return ["--lasting", "--", *python(program)]


def first_finding(*arguments):
    (finding,) = report("check", "--fail-fast", "--shrink-steps", 150, *arguments, exit=1, env=ENV)["findings"]
    return finding


@pytest.mark.parametrize("devices", [1, 3])
def test_a_right_estimator_passes_every_question(devices):
    result = report("check", "--cases", FEW, "--seed", devices, "--devices", devices, *RIGHT, env=ENV)
    assert [law["name"] for law in result["properties"]] == [
        "safetensors.cache_bytes.exact",
        "gguf.cache_bytes.exact",
        "gguf.device_bytes.within_bounds",
        "gguf.fits.no_false_admission",
        "gguf.fits.no_false_denial",
        "gguf.fits.monotone",
    ]


@pytest.mark.parametrize(
    ("quantity", "expression", "flags", "fault", "feature"),
    [
        ("cache_bytes", "cache(request, '--swa-full')", "", "overcount", "sliding_window"),
        (
            "cache_bytes",
            "cache(request, cache_type_v='q4_0' if 'q' in request['cache_type_v'] else request['cache_type_v'])",
            "",
            "undercount",
            "quantised_cache",
        ),
        ("device_bytes", "parts(request)['weights']", "", "undercount", None),
        ("device_bytes", "tied_output_once(request)", "", "undercount", "tied_output"),
        ("fits", "unknown_is_no(request)", "--only denial", "false_denial", "no_heads"),
        ("device_bytes", "3 * need(request)", "", "overcount", None),
        ("device_bytes", "need(request) + GIB", "--tolerance over=1%", "overcount", None),
        ("fits", "need(request) <= memory[0] or memory[0] == 0", "--only admission", "false_admission", "no_memory"),
        (
            "fits",
            "parts(request)['weights'] + parts(request)['cache'] <= memory[0] + 1",
            "--only admission",
            "false_admission",
            None,
        ),
        (
            "fits",
            "need(request) <= sum(memory)",
            "--only admission --devices 2 --without small_card",
            "false_admission",
            "stranded_memory",
        ),
        ("fits", "need(request) <= 2 * min(memory)", "--only denial --devices 2", "false_denial", "uneven_cards"),
        ("fits", "3 * need(request) <= memory[0]", "--only denial", "false_denial", None),
        ("fits", "need(request) <= memory[0] % 2**40", "--only monotone", "not_monotone", None),
        ("fits", "need(request) <= memory[0] and request['context'] != 256", "--only monotone", "not_monotone", None),
        ("fits", "2", "--only denial", "crash", None),
    ],
)
def test_each_law_can_fail(quantity, expression, flags, fault, feature):
    finding = first_finding(*flags.split(), *adapter(quantity, expression))
    assert (finding["class"], finding["confirmed"]) == (fault, True)
    assert feature is None or feature in finding["features"]
    assert subprocess.run(shlex.split(finding["replay"]), capture_output=True, env=ENV).returncode == 1
    run("replay", finding["path"], *RIGHT, env=ENV)
    run("replay", finding["path"])


AT_THE_FLOOR = "parts(request)['weights'] + parts(request)['cache'] + plan(request, [2**50])['least_working_bytes']"


def test_the_lines_are_the_floor_and_twice_the_need():
    assert first_finding(*adapter("device_bytes", f"{AT_THE_FLOOR} - 1"))["class"] == "undercount"
    for expression in (AT_THE_FLOOR, "2 * need(request) + 4 * GIB"):
        report("check", "--cases", FEW, *adapter("device_bytes", expression), env=ENV)


def test_only_a_setting_with_a_placeholder_is_varied():
    logger = script('echo "$2 $3" >>log; echo 0')
    words = ["--only", "admission", "--cases", 100, "--quantity", "fits", "--devices", 2, "--", logger, "{}"]
    features = report("check", *words, "-c={context},{parallel}", "{device_memory}")["features"]
    assert (features["several_sequences"] > 0, features["quantised_cache"], "other_ubatch" in features) == (
        True,
        0,
        False,
    )
    machines = [tuple(map(int, line.split()[1].split(","))) for line in Path("log").read_text().splitlines()]
    assert (0, 0) in machines
    assert any(0 < min(pair) < max(pair) / 4 for pair in machines)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--quantity cache_bytes -- true {}", "put {context}"),
        ("--quantity fits -- true {} {context}", "put {device_memory}"),
        ("--quantity device_bytes -- true {} {context} {device_memory}", "goes with --quantity fits"),
        ("--quantity fits --format safetensors -- true {} {context} {device_memory}", "loads only gguf"),
        ("--quantity cache_bytes --devices 2 -- true {} {context}", "--devices goes with"),
        ("--quantity cache_bytes --strict -- true {} {context}", "--strict goes with"),
        ("--rehearse --quantity fits -- true {}", "goes with no --quantity"),
        ("--engine banks -- true {}", "held to llama.cpp or vllm"),
    ],
)
def test_misuse(words, message):
    assert message in run("check", *words.split(), exit=2).stderr


def test_what_a_verdict_may_look_like():
    def ask(printed, *more, exit):
        words = ["--quantity", "fits", "--only", "denial", "--cases", 2, "--shrink-steps", 0, "--", script(printed)]
        return run("check", *words, "{}", "{context}", "{device_memory}", *more, exit=exit)

    assert "{paralel} is no placeholder" in ask(r"printf '\357\273\2771.0\r\n'", "-np={paralel}", exit=0).stderr
    assert 'printed "0.5" and no count' in ask("echo 0.5", exit=1).stdout


def test_a_finding_blames_neither_the_gpus_nor_the_tolerance():
    finding = first_finding("--only", "admission", "--devices", 2, "--tolerance", "1%", *adapter("fits", "1"))
    assert (finding["features"], "less the tolerance, the weights" in finding["detail"]) == ([], True)


def test_a_real_model_shrinks_on_a_question():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "llama").stdout.strip()
    result = report(
        "shrink", model, "--shrink-steps", 60, *adapter("cache_bytes", "cache(request) // 2"), exit=1, env=ENV
    )
    assert (result["class"], result["worst_ratio"], result["layers"] < 32) == ("undercount", 0.5, True)


@pytest.mark.skipif(IS_SANITIZED, reason="it is slow, and has no code of its own")
def test_the_suite_has_machines_on_both_sides(monkeypatch):
    monkeypatch.setenv("LOADPROOF", str(LOADPROOF))
    for folder in ("adapters", "adapters/examples"):
        monkeypatch.syspath_prepend(ROOT / folder)
    import serving

    run("suite", "suite", "--quantity", "fits", "--devices", 2)
    rows = json.loads(Path("suite/expected.json").read_text())["checkpoints"]
    assert {row["fits"] for row in rows} == {True, False}
    for row in rows:
        paths = {key: f"suite/{row[key]}" for key in ("path", "with") if row[key]}
        assert serving.answer(row | paths | {"quantity": "fits"}) == {"fits": row["fits"]}


@pytest.mark.skipif(not (BUILD / "virtual-gpu").exists(), reason="built without virtual GPUs")
def test_an_engine_that_chooses_its_own_settings():
    engine = [
        "--rehearse",
        "--cases",
        8,
        "--shrink-steps",
        10,
        "--",
        sys.executable,
        "-SB",
        ROOT / "bench/reports/small_engine.py",
    ]
    report("check", *engine, "none", "{}")
    (finding, *_) = report("check", *engine, "short_profile", "{}", exit=1)["findings"]
    assert (finding["class"], "was asked for 256.00 MiB" in finding["detail"]) == ("false_admission", True)
    assert subprocess.run(shlex.split(finding["replay"]), capture_output=True).returncode == 1

    failed = {each["property"] for each in report("check", *engine, "loads_anyway", "{}", exit=1)["findings"]}
    assert failed == {"gguf.rehearsal.gives_way"}

    (gap,) = report("check", "--rehearse", "--cases", 2, "--", "true", "{}", exit=1)["gaps"]
    assert "never used a GPU" in gap


@pytest.mark.skipif(not (BUILD / "virtual-gpu").exists(), reason="built without virtual GPUs")
def test_strict_does_not_pass_what_the_installed_engine_cannot_run():
    Path("bin").mkdir()
    Path("bin/llama-server").symlink_to(shutil.which("false"))
    asked = ["--strict", "--cases", 2, *adapter("device_bytes", "need(request)")]
    result = report("check", *asked, exit=1, env=ENV | {"PATH": f"{Path.cwd()}/bin:{os.defpath}"})
    (law,) = result["properties"]
    assert (law["unanswered"], law["why_unanswered"].split(":")[0]) == (2, "the installed engine did not run it")


def test_strict_raises_the_line_to_the_installed_engines_peak():
    asked = [
        "--strict",
        *("--cases", 10, "--fail-fast", "--shrink-steps", 0),
        *adapter("device_bytes", AT_THE_FLOOR),
    ]
    absent = run("check", *asked, env=ENV | {"PATH": os.defpath, "XDG_CACHE_HOME": "nowhere"})
    assert "no llama-server is installed" in absent.stderr

    installed = Path(os.environ.get("LOADPROOF_PEERS", "/nonexistent"), "llama.cpp-7880/bin")
    if not installed.exists():
        pytest.skip("llama.cpp for CUDA is not installed")
    findings = report("check", *asked, exit=1, env=ENV | {"PATH": f"{installed}:{os.defpath}"})["findings"]
    assert "rehearsed peak" in findings[0]["detail"]
