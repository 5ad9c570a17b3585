"""The cache from the command line. The figures are what llama.cpp allocated for these geometries."""

import json
from pathlib import Path

import pytest
from checkpoints import write_gguf, write_shard
from program import GiB, MiB, refusal, report, run, warnings_in


def attention(layers, embedding, heads, kv_heads, key=None, value=None, **more):
    keys = {"block_count": layers, "embedding_length": embedding, "context_length": 131072}
    keys |= {"attention.head_count": heads, "attention.head_count_kv": kv_heads}
    if key:
        keys |= {"attention.key_length": key, "attention.value_length": value or key}
    return keys | {name.replace("__", "."): count for name, count in more.items()}


def ssm(inner, groups):
    return {"ssm.conv_kernel": 4, "ssm.inner_size": inner, "ssm.state_size": 128, "ssm.group_count": groups}


MLA = {"attention.key_length_mla": 192, "attention.value_length_mla": 128}
NANO = "MEMEM*E" * 5 + "MEMEMEM*E" + "MEMEMEME"
NEMOTRON = attention(52, 2688, 32, [2 * (kind == "*") for kind in NANO], 128) | ssm(4096, 8)
NEMOTRON["feed_forward_length"] = [1856 * (kind == "E") for kind in NANO]
QWEN35 = (149749760, 170721280, 619970560)

PUBLISHED = [
    ("llama", attention(32, 4096, 32, 8), (536870912, 671088640, 2281701376)),
    ("qwen3moe", attention(48, 2048, 32, 4, 128), (402653184, 503316480, 1711276032)),
    ("qwen35moe", attention(40, 2048, 16, 2, 256) | ssm(4096, 16), QWEN35),
    ("qwen35moe", attention(41, 2048, 16, 2, 256, nextn_predict_layers=1) | ssm(4096, 16), QWEN35),
    ("gemma3", attention(34, 2560, 8, 4, 256, attention__sliding_window=1024), (266338304, 287309824, 744226816)),
    ("gpt-oss", attention(24, 2880, 64, 8, 64, attention__sliding_window=128), (119537664, 144703488, 467927040)),
    ("deepseek2", attention(27, 2048, 16, 1, 576, 512) | MLA, (127401984, 159252480, 541458432)),
    ("deepseek2", attention(61, 7168, 128, 1, 576, 512) | MLA, (287834112, 359792640, 1223294976)),
    ("deepseek2", attention(27, 2048, 16, 16, 192, 128), (1132462080, 1415577600, 4812963840)),
    ("mamba2", attention(64, 4096, 128, 0) | ssm(8192, 8), (276299776, 276299776, 1105199104)),
    ("nemotron_h_moe", NEMOTRON, (75096064, 81387520, 306675712)),
    ("glm4moe", attention(47, 4096, 96, 8, 128, nextn_predict_layers=1), (771751936, 964689920, 3279945728)),
]
LAUNCHES = [
    ["--context", 4096],
    ["--context", 5000],
    ["--context", 32768, "--cache-type-k", "q8_0", "--cache-type-v", "Q8_0", "--parallel", 4],
]


def write_model(architecture="llama", keys=PUBLISHED[0][1], path="model.gguf"):
    named = {f"{architecture}.{key}": value for key, value in keys.items()}
    write_gguf(path, {"general.architecture": architecture, **named}, [("output_norm.weight", "F32", [8])])
    return path


def cache_bytes(*arguments):
    return report("estimate", *arguments)["cache"]["total_bytes"]


@pytest.mark.parametrize(("architecture", "keys", "expected"), PUBLISHED)
def test_published_figures(architecture, keys, expected):
    assert tuple(cache_bytes(write_model(architecture, keys), *flags) for flags in LAUNCHES) == expected


def test_the_report():
    model = write_model(*PUBLISHED[2][:2])
    assert report("estimate", model)["cache"] is None
    cache = {
        "rule": "llama.cpp",
        "build": 11739,
        "kv_bytes": 80 * MiB,
        "state_bytes": 65863680,
        "total_bytes": 149749760,
    }
    assert report("estimate", model, "--context", 4096)["cache"] == cache
    plan = report("plan", "--engine", "banks", model, "--context", 4096, "--device-memory", "2GiB")
    assert (plan["launch"], plan["reserve_bytes"]) == ({"context": 4096, "parallel": 1}, GiB)
    assert [each["name"] for each in plan["allocations"]] == ["weights", "kv_cache", "recurrent_state"]


def test_each_flag_reaches_the_rule():
    model, layer = write_model(*PUBLISHED[5][:2]), 12 * 2048
    assert cache_bytes(model, "--context", 0, "--swa-full") == layer * 2 * 131072
    assert cache_bytes(model, "--context", 4096, "--ubatch-size", 128) == layer * (4096 + 256)
    assert cache_bytes(model, "--sequence-context", 2048, "--parallel", 2) == layer * (4096 + 2 * 768)
    assert cache_bytes(model, "--context", 4096, "--parallel", 2, "--kv-unified") == layer * (4096 + 768)
    assert cache_bytes(model, "--context", 4096, "--with", write_model(path="draft.gguf")) == 119537664 + 536870912


def test_an_unproven_architecture_is_refused_by_name_unless_its_cache_is_stated():
    refused = refusal(write_model("t5"), "--context", 4096)
    assert refused["code"] == "unsupported"
    assert '"t5"' in refused["message"] and "--cache-bytes" in refused["message"]
    stated = report("estimate", "model.gguf", "--context", 4096, "--cache-bytes", "1GiB")["cache"]
    assert (stated["rule"], stated["total_bytes"]) == ("stated", GiB)


@pytest.mark.parametrize("flags", ["--parallel 257", "--cache-type-k q4_K", "--context 4294967296"])
def test_what_llama_cpp_rejects_is_refused(flags):
    arguments = flags.split() + ([] if "context" in flags else ["--context", 4096])
    assert refusal(write_model(), *arguments)["code"] == "unsupported"


@pytest.mark.parametrize(
    "line",
    [
        "estimate --context max",
        "estimate --parallel 4",
        "estimate --context -1",
        "estimate --context 1 --parallel 0",
        "estimate --context 1 --cache-type-k q9",
        "plan --parallel auto --context 4096",
        "plan --context max --sequence-context 256",
        "plan --context max --cache-bytes 1GiB",
    ],
)
def test_usage_errors(line):
    run(*line.split(), write_model(), exit=2)


def test_the_most_that_fits():
    machine = [write_model(), "--device-memory", "3GiB"]  # 2 GiB of room, less the weights' granule; 128 KiB a token.
    plan = report("plan", "--engine", "banks", *machine, "--context", "max")
    assert plan["launch"] == {"context": 16128, "parallel": 1}
    assert plan["estimate"]["cache"]["total_bytes"] == 16128 * 131072
    launch = report("plan", "--engine", "banks", *machine, "--parallel", "auto", "--sequence-context", 4096)["launch"]
    assert launch == {"context": 12288, "parallel": 3}
    assert (
        report("plan", "--engine", "banks", "model.gguf", "--device-memory", "80GiB", "--context", "max")["launch"][
            "context"
        ]
        == 131072
    )


def test_a_denial_says_by_how_much_and_what_would_fit():
    machine = [write_model(), "--device-memory", "3GiB"]
    plan = report("plan", "--engine", "banks", *machine, "--context", 16384, exit=1)
    assert (plan["launch"]["context"], plan["shortfall_bytes"]) == (16384, {"device": 2 * MiB})
    assert plan["would_fit"] == [
        {"change": "shorter_context", "flags": "--context 16128"},
        {"change": "quantised_cache", "flags": "--cache-type-k q8_0 --cache-type-v q8_0"},
    ]
    text = run("plan", "--engine", "banks", *machine, "--context", 16384, exit=1).stdout
    assert "it would fit with --context 16128" in text and "compute buffers" in text
    by_sequence = report("plan", "--engine", "banks", *machine, "--parallel", 4, "--sequence-context", 4096, exit=1)[
        "would_fit"
    ][0]
    assert by_sequence["flags"] == "--sequence-context 3840"


def test_verify_allocates_the_cache():
    flags = ["--backend", "host", "--device", "none", "--host-reserve", 0, "--context", 512]
    measured = report("verify", write_model(), *flags)["measured"]
    assert 64 * MiB < measured["pageable_bytes"] <= 65 * MiB


def test_a_draft_in_safetensors_has_a_cache_and_an_adapter_has_none():
    config = {"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 2}
    for folder in ("model", "draft", "adapter"):
        write_shard(Path(folder, "a.safetensors"), a=1)
        Path(folder, "adapter_config.json" if folder == "adapter" else "config.json").write_text(json.dumps(config))
    assert cache_bytes("model", "--context", 256, "--with", "adapter") == 131072
    assert cache_bytes("model", "--context", 256, "--with", "draft") == 2 * 131072
    assert "no_draft_cache" in warnings_in(report("estimate", "model", "--context", 256, "--with", "adapter"))
    beside = [write_model(path="draft/model.gguf"), "--context", 256]
    assert cache_bytes(*beside, "--with", "draft/a.safetensors") == cache_bytes(*beside) + 131072


SMALL = {"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}
MAMBA = {"conv_kernel": 4, "state_size": 16, "expand": 16}


@pytest.mark.parametrize(
    ("config", "context", "expected"),
    [
        ({"model_type": "cohere", "max_position_embeddings": 256, "model_max_length": 1024}, 0, 4 * 128 * 1024),
        ({"model_type": "falcon_mamba", "intermediate_size": 96, **MAMBA}, 256, 4 * 4 * 96 * (3 + 16)),
        ({"model_type": "lfm2", "full_attn_idxs": [2], "conv_L_cache": 3}, 256, 128 * 256 + 3 * 4 * 2 * 64),
        ({"model_type": "llama4_text", "no_rope_layers": [0, 0, 0, 0]}, 16384, 4 * 128 * 16384),
        ({"model_type": "llama4_text", "no_rope_layers": []}, 16384, 128 * (16384 + 3 * (8192 + 512))),
    ],
)
def test_older_spellings_of_a_config(config, context, expected):
    write_shard("model/a.safetensors", a=1)
    Path("model/config.json").write_text(json.dumps(SMALL | config))
    assert cache_bytes("model", "--context", context) == expected


@pytest.mark.parametrize("junk", [{"no_rope_layers": [False] * 4}, {"layer_types": ["full_attention", 1, "x", None]}])
def test_layers_that_cannot_be_read_are_not_taken_for_chunked(junk):
    write_shard("model/a.safetensors", a=1)
    Path("model/config.json").write_text(json.dumps(SMALL | junk | {"model_type": "llama4_text"}))
    refusal("model", "--context", 32768)


SLIDING, FULL = "sliding_attention", "full_attention"


@pytest.mark.parametrize(
    ("layer_types", "cells"), [([SLIDING] * 3 + [FULL], 3 * 1024 + 8192), ([SLIDING, FULL] * 2, 2 * 1024 + 2 * 8192)]
)
def test_a_list_of_sliding_layers_counts(layer_types, cells):
    write_shard("model/a.safetensors", a=1)
    config = {"model_type": "olmo3", "sliding_window": 512, "layer_types": layer_types}
    Path("model/config.json").write_text(json.dumps(SMALL | config))
    cache = report("estimate", "model", "--context", 8192)["cache"]
    assert cache["total_bytes"] == 128 * cells


def test_mistrals_params_are_read_in_a_hub_cache_too():
    write_shard("cache/snapshots/5e5e/consolidated.safetensors", a=1)
    params = {"dim": 64, "n_layers": 4, "n_heads": 2, "n_kv_heads": 1, "head_dim": 32}
    Path("cache/snapshots/5e5e/params.json").write_text(json.dumps(params))
    assert cache_bytes("cache", "--context", 256) == 4 * 128 * 256


def test_a_stated_cache_that_is_below_the_rule_is_warned_of():
    estimate = report("estimate", write_model(), "--context", 4096, "--cache-bytes", "8MiB")
    assert "512.00 MiB" in warnings_in(estimate)["stated_cache_is_small"]


def test_a_judge_that_is_none_decides_nothing():
    assert "gave no hello" in run("check", "--judge", "true", "--only", "model_size", exit=4).stderr
