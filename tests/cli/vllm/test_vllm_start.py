"""What vLLM checks as it starts."""

import pytest
from models import LLAMA_8B, LLAMA_70B, model_of, plan
from program import ROOT, MiB, run

HYBRID = min(
    (ROOT / "corpus/traces/vllm").glob("qwen3_next-*"),
    key=lambda path: ("planned_bytes" not in path.read_text(), path.name),
)


def value_of(flag, result):
    return result["command"][result["command"].index(flag) + 1]


def test_a_hybrid_has_a_block_for_each_sequence():
    model = run("make", HYBRID, "model").stdout.strip()
    words = "--gpu h100 --max-model-len 1024 --kv-cache-memory-bytes 256MiB"
    lowered = plan(model, words)
    blocks = lowered["vllm"]["num_blocks"]
    assert int(value_of("--max-num-seqs", lowered)) == blocks < 1024
    denied = plan(model, f"{words} --max-num-seqs {blocks + 1}", "does_not_fit")
    assert {"change": "fewer_sequences", "flags": f"--max-num-seqs {blocks}"} in denied["would_fit"]
    assert value_of("--max-num-seqs", plan(model, f"{words} --enforce-eager")) == "1024"


def test_the_share_must_be_free_after_the_context_and_nccl():
    words = "--gpu h100 --max-model-len 8192 --gpu-memory-utilization"
    plan(model_of(LLAMA_70B, "large"), f"-tp 4 {words} 0.98", "undecided")
    plan(model_of(LLAMA_8B), f"{words} 0.99", "undecided")
    plan("model", f"{words} 0.999", "does_not_fit")


@pytest.mark.parametrize(("keys", "length"), [({"seq_length": 8192}, 8192), ({"model_max_length": 4096}, 4096)])
def test_the_length_is_the_least_of_the_configs(keys, length):
    assert plan(model_of(LLAMA_8B, said=keys), "--gpu h100")["vllm"]["max_model_len"] == length


def test_a_length_that_would_serve_nobody_is_left_to_vllm():
    result = plan(model_of(LLAMA_8B), "--device-memory 18GiB --max-model-len -1", "undecided")
    assert value_of("--max-model-len", result) == "-1"


def test_a_stored_head_beside_a_tied_config_is_allowed_for():
    result = plan(model_of(LLAMA_8B, said={"tie_word_embeddings": True}), "--gpu h100")
    (head,) = [each for each in result["vllm"]["allowances"] if each["name"] == "stored_head"]
    assert (head["low_bytes"], head["high_bytes"]) == (0, 1002 * MiB)


def test_the_host_is_judged_where_it_is_known():
    assert "host" in plan(model_of(LLAMA_8B), "--gpu h100 --host-memory 3GiB", "does_not_fit")["shortfall_bytes"]
    plan("model", "--gpu gb10 --max-model-len 8192")
    plan("model", "--gpu gb10 --max-model-len 8192 --host-memory 16GiB", "does_not_fit")
    plan("model", "--gpu gb10 --max-model-len 8192 --host-reserve 40GiB")


def test_a_remedy_is_for_the_gpus_that_are_there():
    denied = plan(model_of(LLAMA_70B, "large"), "--gpu 2xrtx3090 -tp 2", "does_not_fit")
    assert (denied["would_fit"], "16 GPUs like the first" in denied["advice"][0]) == ([], True)
    remedy = plan(model_of(LLAMA_8B), "--device-memory 19GiB", "does_not_fit")["would_fit"][-1]
    assert remedy["change"] == "eager_and_shorter_context"
    plan("model", f"--device-memory 19GiB {remedy['flags']}")


@pytest.mark.parametrize("words", ["--gpu t4 -dp 4", "--gpu v100-32gb --gpu-memory-utilization 0.3"])
def test_with_no_rule_each_copy_of_the_weights_must_fit_the_share(words):
    model = model_of(LLAMA_8B, said={"architectures": ["UnheardOf"]})
    run("plan", model, *words.split(), exit=1)


def test_an_untied_gemma_2_is_not_proven():
    gemma = {"model_type": "gemma2", "architectures": ["Gemma2ForCausalLM"], "sliding_window": 4096}
    refused = run("plan", model_of(LLAMA_8B | gemma), "--engine", "vllm", "--gpu", "h100", exit=3)
    assert "untied head" in refused.stderr
