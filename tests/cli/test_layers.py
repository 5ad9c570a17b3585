"""estimate --layers, against tensors of known sizes and against the totals of the corpus."""

import json
from pathlib import Path

from checkpoints import write_shard
from program import REGRESSIONS, report, run


def layers_of(*arguments):
    return {layer.pop("name"): layer for layer in report("estimate", "--layers", *arguments)["layers"]}


def test_each_tensor_is_in_its_layer_under_its_role():
    sizes = {
        "model.embed_tokens.weight": 1,
        "model.layers.10.self_attn.q_proj.weight": 2,
        "model.layers.2.self_attn.q_proj.weight": 4,
        "model.layers.2.mlp.experts.7.up.weight": 8,
        "model.layers.2.input_layernorm.weight": 16,
        "visual.blocks.2.attn.qkv.weight": 32,
        "lm_head.weight": 64,
        "model.norm.weight": 128,
    }
    write_shard("m/model.safetensors", **sizes)
    layers = layers_of("m")
    assert [(name, layer["tensor_bytes"]) for name, layer in layers.items()] == [
        ("input", 1),
        ("model.layers.2", 28),
        ("model.layers.10", 2),
        ("visual.blocks.2", 32),
        ("output", 64),
        ("other", 128),
    ]
    assert (layers["model.layers.2"]["attention_bytes"], layers["model.layers.2"]["expert_bytes"]) == (4, 8)


def test_the_layers_of_a_hybrid_add_up():
    model = run("make", REGRESSIONS / "hybrid-moe.json", "m").stdout.strip()
    whole, layers = report("estimate", model, "--context", 4096), layers_of(model, "--context", 4096)
    assert sum(layer["tensor_bytes"] for layer in layers.values()) == whole["tensor_bytes"]
    assert sum(layer["expert_bytes"] for layer in layers.values()) == whole["banks"]["payload_bytes"]
    caches = [layers[f"blk.{number}"]["cache_bytes"] for number in range(40)]
    assert (sum(caches[3::4]), sum(caches)) == (whole["cache"]["kv_bytes"], whole["cache"]["total_bytes"])


def test_a_layers_name_stays_text():
    write_shard("m/model.safetensors", **{"\x1b[2J.layers.0.weight": 1})
    assert r"\x1b[2J.layers.0" in run("estimate", "m", "--layers").stdout


def test_there_are_no_layers_without_headers():
    write_shard("m/model.safetensors", a=1)
    assert "--sizes-only" in run("estimate", "m", "--layers", "--sizes-only", exit=2).stderr


def test_only_the_decoder_has_the_cache():
    names = ["model.layers.0.w", "model.layers.1.w", "a_resampler.layers.0.w", "embed_out.weight"]
    write_shard("m/model.safetensors", **dict.fromkeys(names, 1))
    sizes = {"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 1}
    Path("m/config.json").write_text(json.dumps({"model_type": "llama", **sizes}))
    layers = layers_of("m", "--context", 256)
    assert [name for name, layer in layers.items() if layer["cache_bytes"]] == ["model.layers.0", "model.layers.1"]
    assert layers["output"]["tensor_bytes"] == 1
