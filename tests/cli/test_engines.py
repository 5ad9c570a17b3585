"""Unmodified engines load 200 generated whole models of each format. scripts/test-whole-models runs this each night."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from program import BUILD, ROOT, GiB, MiB, report, run
from twins import twin_of

PEERS = Path(os.environ.get("LOADPROOF_PEERS", "/nonexistent"))
PYTHON = PEERS / "transformers/bin/python"
JUDGE = BUILD / "llama_cpp_judge"
SEED = os.environ.get("LOADPROOF_SEED", "1")

pytestmark = pytest.mark.skipif(
    not PYTHON.exists() or not JUDGE.exists(), reason="scripts/test-whole-models installs them"
)


def run_under_a_cap(*command):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (12 * GiB, 12 * GiB))

    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "errors": "replace", "timeout": 1800}
    return subprocess.run(command, preexec_fn=cap, check=False, **options)


def models_in(form):
    return [
        Path(each["model"])
        for each in report("generate", "g", "--format", form, "--count", 200, "--seed", SEED)["models"]
    ]


def faults_by_transformers(folders):
    judged = run_under_a_cap(PYTHON, "-B", ROOT / "adapters/transformers_judge.py", *folders)
    faults = json.loads(judged.stdout)
    assert len(faults) == len(folders)
    return {folder: each for folder, each in faults.items() if each}


def test_transformers():
    folders = models_in("safetensors")
    assert faults_by_transformers(folders) == {}

    config = json.loads((folders[0] / "config.json").read_text())
    (folders[0] / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 999}))
    assert faults_by_transformers(folders[:1]) != {}


def test_llama_cpp():
    models = models_in("gguf")
    replayed = report("replay", "g", "--judge", BUILD / "llama_cpp_judge")["replayed"]
    assert ["llama_cpp.model_size" in each["laws"] for each in replayed] == [True] * 200

    # That build is older than the architectures that only a judge can size.
    cases = {model: json.loads((model.parents[1] / "case.json").read_text()) for model in models}
    known = [model for model, case in cases.items() if "cache_bytes" in case["expected"]]
    small = [model for model in known if sum(part.stat().st_size for part in model.parent.iterdir()) < 300 * MiB]
    assert len(known) >= 106
    assert len(small) > 0.75 * len(known)
    flags = ["-c", "256", "-p", "hi", "-n", "2", "-no-cnv", "--fit", "off", "-t", "1"]
    ran = {model: run_under_a_cap(PEERS / "llama.cpp/bin/llama-completion", "-m", model, *flags) for model in small}
    assert {model: result.stderr[-300:] for model, result in ran.items() if result.returncode != 0} == {}


def test_a_judge_gives_the_cache():
    model = report("generate", "g", "--format", "gguf", "--architecture", "qwen35moe")["models"][0]["model"]
    captured, _ = twin_of(model, "--context", 1000, "--judge", JUDGE)
    assert captured["judged_by"] == "llama.cpp 11739"
    assert captured["expected"]["cache_bytes"] == report("estimate", model, "--context", 1000)["cache"]["total_bytes"]
    run("replay", captured["path"])
    assert "cache_bytes" in run("replay", captured["path"], "--planted", "no_recurrent_state", exit=1).stdout
    run("check", "--from", captured["path"], "--judge", JUDGE, "--cases", 5)


def test_llama_cpp_agrees_on_every_architecture():
    assert len(report("check", "--judge", JUDGE, "--cases", 20)["properties"]) > 100


@pytest.mark.parametrize(
    ("bug", "law"),
    [
        ("one_byte_short", "cache.llama4"),
        ("one_byte_short", "model_size"),
        ("no_recurrent_state", "cache.lfm2moe"),
        ("mxfp4_without_exponent", "model_size"),
    ],
)
def test_the_judge_catches_planted_bugs(bug, law):
    flags = ["--judge", JUDGE, "--planted", bug, "--only", law, "--fail-fast", "--shrink-steps", 20]
    assert report("check", *flags, exit=1)["findings"][0]["class"] == "undercount"
