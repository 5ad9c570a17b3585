"""`plan --engine vllm`: verdicts, the search, advice, the command, and what it refuses."""

import shlex
from pathlib import Path

import pytest
from models import LLAMA_8B, LLAMA_70B, model_of, plan
from program import GiB, refusal, report, run


def test_one_block_is_reserved():
    model, flags = model_of(LLAMA_8B), "--gpu h100 --kv-cache-memory-bytes 16GiB --max-model-len"
    denied = plan(model, f"{flags} 128K", "does_not_fit")
    assert {"change": "shorter_context", "flags": "--max-model-len 131056"} in denied["would_fit"]
    assert plan(model, f"{flags} -1")["vllm"]["max_model_len"] == 131_056
    plan(model, f"{flags} 131056")
    plan(model, f"{flags} 131057", "does_not_fit")


def test_the_allowances_have_two_ends_and_are_no_allocations():
    model = model_of(LLAMA_8B)
    result = plan(model, "--gpu h100")
    assert 0 < result["vllm"]["tokens"] < result["vllm"]["tokens_at_most"]
    assert all(each["low_bytes"] <= each["high_bytes"] and each["source"] for each in result["vllm"]["allowances"])
    assert [each["purpose"] for each in result["allocations"]] == ["weights", "cache"]

    verdicts = [
        plan(model, f"--device-memory {size}GiB --max-model-len 8192", None)["verdict"] for size in range(14, 32)
    ]
    assert verdicts == sorted(verdicts, key=["does_not_fit", "undecided", "fits"].index)
    assert len(set(verdicts)) == 3


def test_the_advised_cache_size_fits_and_is_exact():
    model = model_of(LLAMA_8B)
    measured = plan(model, "--gpu h100")
    (advice,) = measured["advice"]
    stated = plan(model, "--gpu h100 --kv-cache-memory-bytes " + advice.split("-bytes ")[1].split()[0])["vllm"]
    assert stated["tokens"] == stated["tokens_at_most"] == measured["vllm"]["tokens"]
    plan(model, "--gpu h100 --kv-cache-memory-bytes 70GiB", "does_not_fit")


def test_auto_finds_the_fewest_gpus():
    model = model_of(LLAMA_70B)
    result = plan(model, "--gpu h100 -tp auto")
    assert (result["launch"]["gpus"], [name for name in result["pools"] if "device" in name][-1]) == (4, "device3")
    plan(model, "--gpu h100 -tp 2", "does_not_fit")
    assert plan(model, "--gpu h100 -tp auto --max-model-len -1")["vllm"]["max_model_len"] == 131_072
    assert plan(model, "--gpu 2xh100 -tp auto", "does_not_fit")["launch"]["gpus"] == 2


@pytest.mark.parametrize(
    ("config", "flags", "changes"),
    [
        (LLAMA_70B, "--gpu h100", ["more_gpus"]),
        (
            LLAMA_8B,
            "--gpu a100-40gb --gpu-memory-utilization 0.84 --max-num-seqs 256",
            ["more_gpus", "quantised_cache", "shorter_context", "eager"],
        ),
        (LLAMA_8B, "--gpu h100 --gpu-memory-utilization 1", ["lower_utilization"]),
    ],
)
def test_what_would_fit_does(config, flags, changes):
    model = model_of(config)
    denied = plan(model, flags, None)
    assert denied["reason"]
    assert [each["change"] for each in denied["would_fit"]] == changes
    for each in denied["would_fit"]:
        plan(model, f"{flags.removesuffix('--gpu-memory-utilization 1')} {each['flags']}")


def test_the_text_ends_with_a_command_that_plans_the_same():
    model = model_of(LLAMA_8B, "it's a model")
    words = ["--gpu", "a100", "-tp", "2", "-pp", "2", "--kv-cache-dtype", "fp8", "--max-model-len", "-1"]
    command = shlex.split(run("plan", model, "--engine", "vllm", *words).stdout.splitlines()[-1])
    first = plan(model, " ".join(words))
    assert command == first["command"]
    assert (command[:2], Path(command[2]).resolve()) == (["vllm", "serve"], model.resolve())
    assert plan(model, " ".join(["--gpu", "a100", *command[3:]]))["vllm"] == first["vllm"]


@pytest.mark.parametrize("name", ["hf:owner/name", "hf://owner/name", "hf://models/owner/name@main", "{}/owner/name"])
def test_a_repository_is_planned_before_any_download(hub, name):
    for file in Path("repo").rglob("*.*"):
        file.unlink()
    local = plan(model_of(LLAMA_8B, "repo"), "--gpu h100")
    remote = plan(name.format(hub.url), "--gpu h100")
    assert (remote["vllm"], remote["command"][2], remote["command"][-2]) == (local["vllm"], "owner/name", "--revision")


def test_the_command_never_serves_a_repository_in_place_of_its_subfolder(hub):
    model_of(LLAMA_8B, "repo/fp8")
    result = plan("hf:owner/name/fp8", "--gpu h100")
    assert result["command"][2] == "./model"
    assert any("hf:owner/name/fp8" in line and "download it" in line for line in result["advice"])


def test_an_estimate_has_the_cache_of_one_request():
    cache = report("estimate", model_of(LLAMA_8B), "--engine", "vllm", "--max-model-len", "32K", "-tp", 16)["cache"]
    assert (cache["rule"], cache["total_bytes"]) == ("vllm", 8 * GiB)


@pytest.mark.parametrize(
    ("said", "flags", "code", "cause"),
    [
        ({}, "-tp 3", "unsupported", "does not divide 32 attention heads"),
        ({}, "--max-model-len 131073", "unsupported", "more than the model's"),
        ({}, "--enable-expert-parallel", "unsupported", "needs experts"),
        ({}, "--compute-capability 7.5", "unsupported", "compute capability 7.5"),
        ({"architectures": ["OtherForCausalLM"]}, "", "unsupported", "OtherForCausalLM"),
        ({"quantization_config": {"quant_method": "modelopt"}}, "", "unsupported", "modelopt"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "", "unsupported", "as it loads"),
        ({"rope_scaling": {"type": "longrope"}}, "", "unsupported", "longrope"),
        ({"num_hidden_layers": 33}, "", "incomplete_metadata", "layer 32"),
        ({"num_key_value_heads": 4}, "", "incomplete_metadata", "the heads"),
        ({"vocab_size": 200_000}, "", "incomplete_metadata", "vocab_size"),
        ({"num_attention_heads": 0}, "", "incomplete_metadata", "cannot be 0"),
        ({"max_position_embeddings": 2**40}, "", "incomplete_metadata", "cannot be"),
    ],
)
def test_what_is_not_proven_or_would_not_load_is_refused(said, flags, code, cause):
    refused = refusal(
        model_of(LLAMA_8B, said=said), "--engine", "vllm", "--gpu", "h100", *flags.split(), command="plan"
    )
    assert (refused["code"], cause in refused["message"]) == (code, True), refused


@pytest.mark.parametrize(
    "name", ["model.layers.0.mlp.other.weight", "model.layers.0.mlp.up_proj.input_scale", "x", "model."]
)
def test_a_tensor_with_no_rule_is_refused(name):
    model = model_of(LLAMA_8B, tensors={name: ("BF16", [8])})
    assert name in refusal(model, "--engine", "vllm", "--gpu", "h100", command="plan")["message"]


def test_too_few_gpus_and_flags_of_other_engines():
    model = model_of(LLAMA_8B)
    assert "needs 4 GPUs" in refusal(model, "--engine", "vllm", "--gpu", "2xh100", "-tp", 4, command="plan")["message"]
    for flags in (["-ngl", 3], ["-tp", 0], ["--max-model-len", 0], ["--gpu-memory-utilization", "nan"]):
        run("plan", model, "--engine", "vllm", "--gpu", "h100", *flags, exit=2)


def test_a_plan_that_only_vllm_can_settle_hands_over_to_a_rehearsal():
    unknown = model_of(LLAMA_8B, "unknown", said={"architectures": ["NovelForCausalLM"]})
    words = report("plan", unknown, "--gpu", "h100", "-tp", 2, exit=4)["rehearse"]
    assert " ".join(words[3:11]) == "--gpu h100,h100 -- vllm serve {} --tensor-parallel-size 2"
    known = model_of(LLAMA_8B)
    assert plan(known, "--device-memory 19GiB --max-model-len 8192", "undecided")["rehearse"][3:5] == [
        "--device-memory",
        "19GiB",
    ]
    assert "rehearse" not in plan(known, "--gpu h100")


def test_a_small_model_on_a_small_card_gets_a_verdict():
    widths = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "num_attention_heads": 16}
    qwen = {"model_type": "qwen3", "architectures": ["Qwen3ForCausalLM"], "vocab_size": 151936}
    model = model_of(LLAMA_8B | widths | qwen | {"max_position_embeddings": 40960, "tie_word_embeddings": True})
    command = plan(model, "--gpu rtx4060")["command"]
    assert int(command[command.index("--max-num-seqs") + 1]) < 256

    # With that many, the sampler and the graphs may take what the cache needs.
    plan(model, "--gpu rtx4060 --max-num-seqs 256", verdict="undecided")


def test_an_8b_model_fits_24_gib_with_vllms_own_defaults():
    plan(model_of(LLAMA_8B), "--gpu rtx4090 --max-model-len 8192 --max-num-seqs 256")


@pytest.mark.parametrize(
    ("config", "gpus", "activations", "graphs"),
    [(LLAMA_8B, 1, 1.89, 0.91), (LLAMA_8B, 4, 1.89, 0.67), (LLAMA_70B, 4, 1.97, 1.66)],
)
def test_the_allowances_cover_what_h100s_logged(config, gpus, activations, graphs):
    """The figures are GiB, from llm-d-planner's logs."""
    allowances = plan(model_of(config), f"--gpu h100 -tp {gpus} --max-model-len 8192")["vllm"]["allowances"]
    ends = {each["name"]: (each["low_bytes"] / GiB, each["high_bytes"] / GiB) for each in allowances}
    assert ends["activations"][0] <= activations <= ends["activations"][1] <= activations + 0.25
    assert ends["cuda_graphs"][0] <= graphs <= ends["cuda_graphs"][1]


@pytest.mark.parametrize(
    ("flags", "change"),
    [
        ("--gpu rtx4090 --max-model-len 66000", "quantised_cache"),
        ("--device-memory 20GiB --max-model-len 8192 --max-num-seqs 256", "fewer_sequences"),
    ],
)
def test_a_remedy_fits_beside_the_sequences_of_the_printed_command(flags, change):
    denied = plan(model_of(LLAMA_8B), flags, None)
    (remedy,) = [each["flags"] for each in denied["would_fit"] if each["change"] == change]
    words = f"{flags} --max-num-seqs 256 {remedy}".split()
    last_of_each = dict(zip(words[::2], words[1::2], strict=True))
    plan("model", " ".join(map(" ".join, last_of_each.items())))
