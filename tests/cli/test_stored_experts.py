"""The banks of safetensors models, against the figures of their definition."""

import json
import math
import os
import pty
import subprocess
from pathlib import Path

import pytest
from checkpoints import write_index, write_named_experts, write_raw_shard, write_shard
from program import LOADPROOF, refusal, report

CONFIG = {
    "hidden_size": 2048,
    "moe_intermediate_size": 768,
    "num_experts": 2,
    "num_hidden_layers": 1,
    "torch_dtype": "float16",
}
BYTES_PER_EXPERT = {
    "bf16": 9437184,
    "fp8_block": 4719168,
    "q4_0": 2654208,
    "nvfp4": 2668544,
    "mxfp4": 2513920,
    "ds_fp4": 2506752,
}


@pytest.fixture
def model():
    header, end = {}, 0
    shapes = {"layers.0.mlp.experts.gate_up_proj": [2, 1536, 2048], "layers.0.mlp.experts.down_proj": [2, 2048, 768]}
    for name, shape in {
        **shapes,
        "embed_tokens.weight": [10, 2048],
        "layers.0.self_attn.q_proj.weight": [8, 8],
    }.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    write_raw_shard("m/model.safetensors", json.dumps(header).encode(), end)
    Path("m/config.json").write_text(json.dumps(CONFIG))
    return "m"


@pytest.mark.parametrize("name", BYTES_PER_EXPERT)
def test_each_format(model, name):
    banks = report("estimate", model, "--bank-format", name)["banks"]
    assert (banks["format"], banks["total_bytes"]) == (name, 2 * BYTES_PER_EXPERT[name])


def test_names_alone_are_enough():
    write_named_experts("m", [0, 1], ["gate_proj", "up_proj", "down_proj"], ["weight"])
    Path("m/config.json").write_text(json.dumps(CONFIG))
    assert report("estimate", "m", "--sizes-only")["banks"]["total_bytes"] == 2 * BYTES_PER_EXPERT["bf16"]
    for doubt in (
        {"torch_dtype": "float32"},
        {"torch_dtype": None},
        {"quantization_config": {"quant_method": "q4_0"}},
        {"quantization_config": {"quant_method": "fp8"}},
    ):
        Path("m/config.json").write_text(json.dumps(CONFIG | doubt))
        assert report("estimate", "m", "--sizes-only")["banks_status"] == "unsized"


def test_without_headers_the_config_is_believed_and_the_experts_are_held_to_it():
    experts = {f"model.layers.0.mlp.experts.0.{name}_proj.weight": 1 for name in ("gate", "up")}
    write_shard("m/a.safetensors", **experts)
    write_index("m", dict.fromkeys(experts, "a.safetensors"))
    Path("m/config.json").write_text(json.dumps(CONFIG))
    assert report("estimate", "m")["banks_status"] == "unsized"
    assert "no down projection" in refusal("m", "--sizes-only")["message"]


def test_the_breakdown(model):
    breakdown = report("estimate", model)["breakdown"]
    assert {role: share["parameters"] for role, share in breakdown["by_role"].items()} == {
        "embeddings": 20480,
        "attention": 64,
        "experts": 9437184,
    }
    assert breakdown["by_type"] == {"BF16": {"bytes": 2 * breakdown["parameters"], "parameters": 9457728}}


def test_verify_loads_them(model):
    verified = report("verify", model, "--backend", "host", "--pin-budget", 0, "--host-reserve", 0)
    assert (verified["verdict"], verified["measured"]["pageable_bytes"]) == (
        "host_confirmed",
        2 * BYTES_PER_EXPERT["bf16"],
    )


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(model, no_color, is_coloured):
    ours, theirs = pty.openpty()
    command = [LOADPROOF, "plan", "--engine", "banks", model, "--device-memory", "8GiB", "--host-memory", "8GiB"]
    subprocess.run(command, stdout=theirs, env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color}, check=True)
    assert (b"\x1b[32mfits" in os.read(ours, 4096)) == is_coloured
    assert b"\x1b" not in subprocess.check_output(command)
