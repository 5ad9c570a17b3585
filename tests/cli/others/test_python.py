"""The Python package and its pytest plugin, on this build."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from program import BUILD, REGRESSIONS, ROOT, report, run

os.environ["LOADPROOF_BUILD"] = str(BUILD)
sys.path.insert(0, str(ROOT / "python"))
import loadproof  # noqa: E402

QUICK = {"profile": "stat-only", "only": "exact", "cases": 30, "shrink_steps": 50}


def python(*words, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python"), **variables}
    return subprocess.run([sys.executable, "-B", *words], capture_output=True, text=True, env=environment)


def own_files(folder: Path):
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def test_an_estimate_is_the_programs(mixed_quant_model):
    printed = report("estimate", mixed_quant_model)
    assert loadproof.estimate(mixed_quant_model).json == printed
    assert loadproof.estimate(Path(mixed_quant_model), layout="compact").weight_bytes == printed["weight_bytes"]


def test_false_turns_a_flag_off():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "llama").stdout.strip()
    command = loadproof.plan(model, gpu="h100", context=4096, flash_attn=False, kv_unified=False, fit=False).command
    assert (command[command.index("-fa") + 1], "--no-kv-unified" in command) == ("off", True)
    with pytest.raises(loadproof.Error):
        loadproof.plan(model, gpu="h100", context=False)


def test_a_process_with_many_files_and_a_thread_pool():
    program = """
import loadproof, resource
from concurrent.futures import ThreadPoolExecutor
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
held, pool = [open("/dev/null") for _ in range(1100)], ThreadPoolExecutor(1)
pool.submit(int).result()
print(loadproof.check(lambda path: pool.submit(int).result(), only="exact", cases=1, timeout=0.2, shrink_steps=0))
"""
    assert "The function runs in a fork" in python("-c", program).stdout


@pytest.mark.parametrize("flags", [{}, {"sizes_only": True}])
def test_a_refusal_is_raised(flags):
    with pytest.raises(loadproof.Refused, match="no such file") as raised:
        loadproof.estimate("absent", **flags)
    assert (raised.value.code, raised.value.file) == ("missing_file", "absent")
    with pytest.raises(loadproof.Error, match="--no-such-flag"):
        loadproof.estimate("absent", no_such_flag=1)


def test_a_plan():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "m").stdout.strip()
    machine = {"engine": "llama.cpp", "device_memory": ["8GiB", "8GiB"], "host_memory": "64GiB"}
    assert loadproof.plan(model, context="4k", **machine).command[0] == "llama-server"
    assert loadproof.plan(model, context=4e3, **machine | {"device_memory": 24e9})
    denied = loadproof.plan(model, context="128k", **machine)
    assert (bool(denied), "device1" in denied.need_bytes, denied.would_fit[0].split()[0]) == (False, True, "--context")


@pytest.mark.skipif(not (BUILD / "virtual-gpu").exists(), reason="built without virtual GPUs")
def test_a_rehearsal():
    rehearsal = loadproof.rehearse(None, [BUILD / "each_kind"], gpu="t4")
    assert (rehearsal.fits, rehearsal.peak_bytes[0] > 0) == (True, True)


def test_a_right_function_passes_and_a_wrong_one_is_shrunk():
    def right(path):
        return loadproof.estimate(path).weight_bytes

    assert loadproof.check(right, cases=20)
    result = loadproof.check(own_files, **QUICK)
    finding = next(each for each in result.findings if each.json["features"] == ["subfolder"])
    assert (bool(result), finding.fault, finding.summary in repr(result)) == (False, "undercount", True)
    assert loadproof.replay(own_files, finding.path).findings[0].fault == "undercount"
    assert loadproof.replay(right, finding.path)


def test_a_replay_for_another_quantity_says_so():
    def nothing(path):
        return 0

    path = loadproof.check(nothing, quantity="tensor_bytes", only="exact", cases=20).findings[0].path
    assert "pass quantity='tensor_bytes'" in str(loadproof.replay(nothing, path))
    assert "pass quantity" not in str(loadproof.replay(nothing, path, quantity="tensor_bytes"))


def test_a_function_gets_the_settings_that_it_names():
    def cache(path, context, parallel):
        return loadproof.estimate(path, engine="llama.cpp", context=context, parallel=parallel).cache_bytes

    result = loadproof.check(cache, "gguf", "cache_bytes", cases=20)
    assert result
    assert (result.json["features"]["several_sequences"] > 0, result.json["features"].get("quantised_cache", 0)) == (
        True,
        0,
    )
    with pytest.raises(TypeError, match="context"):
        loadproof.check(own_files, "gguf", "cache_bytes")


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda _: os._exit(9), "crash"),
        (lambda _: "many", "crash"),
        (lambda _: time.sleep(600), "timeout"),
        (lambda _: 1 / 0, "false_refusal"),
    ],
)
def test_a_function_that_breaks_is_only_a_finding(function, fault):
    result = loadproof.check(function, **QUICK | {"cases": 3, "shrink_steps": 1, "timeout": 1})
    assert {finding.fault for finding in result.findings} == {fault}
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda path: own_files(Path(path)) / 1e9, "must return bytes"),
        (lambda path: path.glob("*"), "annotated as Path"),
        (lambda path: path / "index.json", "annotated as Path"),
        (lambda _: json.loads(""), "(test_python.py:"),
    ],
)
def test_a_slip_in_the_function_is_named(function, said):
    assert said in repr(loadproof.check(function, **QUICK | {"cases": 5}))


def test_a_parameter_that_nothing_fills_is_raised_at_once():
    with pytest.raises(TypeError, match="'context'.*weight_bytes"):
        loadproof.check(lambda path, context: 0)


def first_part(path: Path):
    return path.stat().st_size


def test_a_finding_says_how_to_replay_it_and_is_saved_once():
    (finding, *_) = loadproof.check(first_part, "gguf", **QUICK).findings
    saved = sorted(Path("findings").iterdir())
    loadproof.check(first_part, "gguf", **QUICK)
    assert sorted(Path("findings").iterdir()) == saved
    again = eval((finding.path / "README.md").read_text().splitlines()[-1].strip())
    assert [(each.fault, each.detail) for each in again.findings] == [(finding.fault, finding.detail)]
    assert "own estimator was asked" in run("replay", finding.path).stderr


def breaks(path):
    raise KeyError(path)


def test_a_crash_on_damage_is_not_replayed_as_a_refusal():
    result = loadproof.check(breaks, refusals=(ValueError,), **QUICK | {"only": "damage_refused"})
    crash = next(each for each in result.findings if each.fault == "crash")
    assert [each.fault for each in eval(crash.json["replay"]).findings] == ["crash"]


def test_the_plugin_passes_the_example_and_fails_with_the_finding():
    example = (ROOT / "examples/test_estimator.py").read_text()
    kept = REGRESSIONS / "shard-in-subfolder.json"
    replaying = f"\ndef test_kept(loadproof_replay):\n    loadproof_replay(weight_bytes, '{kept}')\n"
    words = ["-m", "pytest", "-p", "loadproof.pytest_plugin", "--loadproof-cases", "30", "test_it.py"]
    Path("test_it.py").write_text(example + replaying)
    assert "2 passed" in python(*words).stdout
    Path("test_it.py").write_text(example.replace("in shards)", "in shards if shard.parent == folder)") + replaying)
    output = python(*words).stdout
    assert ("2 failed" in output, "when a shard lies in a subfolder" in output) == (True, True), output


def test_findings_become_annotations_and_a_summary():
    result = report("check", "--planted", "own_files_only", "--fail-fast", exit=1)
    result["findings"][0]["detail"] = "<b>\n::error::forged"
    Path("report.json").write_text(json.dumps(result))
    ended = python("-m", "loadproof.github", "report.json", GITHUB_STEP_SUMMARY="summary.md")
    assert (ended.returncode, [line[:23] for line in ended.stdout.splitlines()]) == (1, ["::error title=undercoun"])
    assert "&lt;b&gt;" in Path("summary.md").read_text()


def test_a_servers_command_is_planned_as_it_is_pasted():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "m").stdout.strip()
    command = f"llama-server -m {model} \\\n  -c 8192 --alias 'a b'"
    planned = loadproof.plan(command=command, gpu="t4", host_memory="64GiB")
    assert planned.fits and planned.command[-1] == "a b"
    assert loadproof.plan(command=command + " --embeddings", gpu="t4", host_memory="64GiB").unplanned == [
        "--embeddings"
    ]
