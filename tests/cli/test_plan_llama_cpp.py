"""`plan --engine llama.cpp`: what llama.cpp was recorded to allocate, the search, and the command."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from checkpoints import write_shard
from program import ROOT, GiB, refusal, report, run

sys.path.append(str(ROOT / "adapters/llama_cpp"))
from judge_launches import proven_architectures
from launches import broken_rules

ENGINE = ["--engine", "llama.cpp", "--host-memory", "8TiB"]
EXITS = {"fits": 0, "does_not_fit": 1, "undecided": 4}
TRACES = [json.loads(line) for line in (ROOT / "corpus/traces/llama.cpp-f5e6915.jsonl").read_text().splitlines()]


def model_of(name):
    return run("make", ROOT / f"corpus/rehearsed/{name}.json", name).stdout.strip()


def plan(model, words, verdict="fits"):
    result = report("plan", model, *ENGINE, *words.split(), exit=EXITS.get(verdict))
    assert verdict in (None, result["verdict"])
    return result


def flags_of(command):
    """The server's flags are ours too, but for these two, which say what we never do anyway."""
    return command.replace("--no-kv-unified", "").replace("--fit off", "")


def planned_again(trace, folder="model"):
    Path("case.json").write_text(json.dumps(trace["case"]))
    model = run("make", "case.json", folder).stdout.strip()
    return plan(model, f"{trace['machine']} {flags_of(trace['command'])}", verdict=None)


def test_every_recorded_launch_holds():
    for number, trace in enumerate(TRACES):
        result = planned_again(trace, f"model{number}")
        assert (result["unproven"], broken_rules(result, trace)) == (None, []), trace["id"]
        assert " ".join(result["command"][3:]) == trace["command"]


def test_every_proven_architecture_is_recorded_and_documented():
    assert {trace["case"]["decoder"]["architecture"] for trace in TRACES} == set(proven_architectures())
    manual = (ROOT / "docs/llama-cpp.md").read_text()
    assert [name for name in proven_architectures() if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("purpose", "change"), [("weights", 128), ("cache", -128), ("compute", -GiB), ("scratch", -GiB)]
)
def test_the_comparison_sees_a_wrong_plan(purpose, change):
    result = planned_again(TRACES[0])
    for allocation in result["allocations"]:
        allocation["bytes"] += change if allocation["purpose"] == purpose else 0
    assert broken_rules(result, TRACES[0]) != []


def test_the_defaults_are_the_servers():
    result = plan(model_of("llama"), "--gpu h100")
    assert result["launch"] == {
        "context": 131_072,
        "parallel": 4,
        "gpu_layers": 33,
        "n_cpu_moe": 0,
        "tensor_split": [33],
    }
    assert "--kv-unified" in result["command"]
    assert "--no-kv-unified" in plan("llama", "--gpu h100 -np 4")["command"]
    assert plan("llama", "--gpu h100 --ctx-size=8k")["launch"]["context"] == 8192


def test_the_text_ends_with_a_command_that_a_shell_takes():
    model = Path(model_of("llama")).rename("it's $(here).gguf")
    words = [model, *ENGINE, "--gpu", "2xrtx3090"]
    assert shlex.split(run("plan", *words).stdout.splitlines()[-1]) == report("plan", *words)["command"]
    assert Path(report("plan", *words)["command"][2]).samefile(model)


def test_fit_moves_as_few_experts_as_it_can_and_then_layers():
    model = model_of("qwen3moe")
    found = plan(model, "--gpu rtx3060 -c 8k --fit")["launch"]
    assert (found["gpu_layers"], found["n_cpu_moe"] > 0) == (49, True)
    plan(model, f"--gpu rtx3060 -c 8k -ncmoe {found['n_cpu_moe'] - 1}", "does_not_fit")

    tiny = plan(model, "--device-memory 2GiB -c 8k --fit")["launch"]
    assert 0 < tiny["gpu_layers"] < 49
    plan(model, f"--device-memory 2GiB -c 8k -ngl {tiny['gpu_layers'] + 1} -ncmoe auto", "does_not_fit")
    plan(model, "--device-memory 600MiB -c 8k --fit", "does_not_fit")


def test_a_split_is_found_wherever_there_is_one():
    model = model_of("llama")
    for mebibytes in range(2700, 3300, 100):
        machine = f"--device-memory {mebibytes}MiB,4000MiB -c 4k"
        exists = any(plan(model, f"{machine} -ts {n},{33 - n}", None)["ok"] for n in range(8, 20))
        assert plan(model, f"{machine} -ts auto", None)["ok"] == exists
    assert exists


def test_the_largest_context_is_the_last_that_fits():
    model = model_of("llama")
    largest = plan(model, "--gpu rtx3060 -c max -ub 2048")["launch"]["context"]
    plan(model, f"--gpu rtx3060 -ub 2048 -c {largest + 1}", "does_not_fit")


def test_each_remedy_fits():
    model = model_of("llama")
    words = "--device-memory 10GiB -c 32k -fa off -ub 2048"
    remedies = plan(model, words, "does_not_fit")["would_fit"]
    assert {"shorter_context", "flash_attention"} <= {remedy["change"] for remedy in remedies}
    for remedy in remedies:
        kept = words.replace("-c 32k", "") if "--context" in remedy["flags"] else words
        kept = kept.replace("-fa off", "") if "--flash-attn" in remedy["flags"] else kept
        kept = kept.replace("-ub 2048", "") if "--ubatch-size" in remedy["flags"] else kept
        plan(model, f"{kept} {remedy['flags']}")


def test_what_is_not_proven_is_undecided_on_any_machine():
    (generated,) = report("generate", "g", "--format", "gguf", "--architecture", "rwkv7")["models"]
    for memory in ("1TiB", "1MiB"):
        result = plan(generated["model"], f"--device-memory {memory} -c 1k", "undecided")
        assert "rwkv7" in result["unproven"]
        assert "rehearse" in result["advice"][-1]


def test_what_llama_cpp_would_not_start_with_is_refused():
    write_shard("m/model.safetensors", a=1)
    assert "only GGUF" in refusal("m", *ENGINE, "--gpu", "t4", command="plan")["message"]
    for name, words, said in [
        ("llama", "-fa off -ctv q8_0", "flash attention"),
        ("deepseek3", "-ctk q8_0", "one type"),
    ]:
        assert said in refusal(model_of(name), *ENGINE, "--gpu", "t4", *words.split(), command="plan")["message"]


@pytest.mark.parametrize(
    "words", ["--pin-budget 1G", "-ts 1,1", "-ts 0", "-ts nan", "-ngl -1", "-c 1m", "-fa auto", "-np 0"]
)
def test_usage_errors(words):
    run("plan", "m", *ENGINE, "--gpu", "t4", *words.split(), exit=2)


def test_experts_with_no_count_in_use_are_refused():
    model = model_of("qwen3moe")
    with Path(model).open("r+b") as file:
        file.seek(file.read(2**24).index(b"expert_used_count"))
        file.write(b"X")
    assert "expert_used_count" in refusal(model, *ENGINE, "--gpu", "h100", command="plan")["message"]


def test_no_engine_takes_anothers_flags():
    run("plan", "m", "-ngl", "3", exit=2)
    run("plan", "m", "--engine", "other", exit=2)
    assert refusal("m", "--engine", "banks", "--device", "none", command="plan")["code"] == "missing_file"
