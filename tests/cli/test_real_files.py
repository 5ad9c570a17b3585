"""Files that other people published, with answers worked out by other tools."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from checkpoints import write_gguf, write_named_experts, write_shard
from program import ROOT, refusal, report, run
from twins import answer, twin_of

sys.path.append(str(ROOT / "tests/cli/vllm"))
from layouts import write_checkpoint

if "LOADPROOF_REAL_FILES" in os.environ:
    REAL = Path(os.environ["LOADPROOF_REAL_FILES"])
    EXPECTED = json.loads((REAL / "expected.json").read_text())
else:
    pytestmark = pytest.mark.skip("LOADPROOF_REAL_FILES is not set")
    EXPECTED = {"checkpoints": [], "tensor_tables": []}


@pytest.mark.parametrize(
    "row", EXPECTED["checkpoints"], ids=[" ".join([row["path"], *row["flags"]]) for row in EXPECTED["checkpoints"]]
)
def test_checkpoint(row):
    arguments = [REAL / row["path"], *row["flags"]]
    if "refusal" in row:
        assert refusal(*arguments)["code"] == row["refusal"]
        return
    estimate = report("estimate", *arguments)
    for count in {"weight_bytes", "tensor_bytes"} & set(row):
        assert estimate[count] == row[count]
    if "bank_bytes" in row:
        assert estimate["banks"]["total_bytes"] == row["bank_bytes"]


@pytest.mark.parametrize("row", EXPECTED["tensor_tables"], ids=[row["path"] for row in EXPECTED["tensor_tables"]])
def test_tensor_table(row):
    tensors = json.loads((REAL / row["path"]).read_text())["tensors"]
    keys = {f"moe.{key}": row[key] for key in ("block_count", "nextn_predict_layers", "expert_count") if key in row}
    write_gguf("m.gguf", {"general.architecture": "moe", **keys}, [(t["name"], t["type"], t["shape"]) for t in tensors])

    estimate = report("estimate", "m.gguf")
    assert estimate["tensor_bytes"] == row["tensor_bytes"]
    assert (estimate["banks"]["layers"], estimate["banks"]["total_bytes"]) == (row["bank_layers"], row["bank_bytes"])


GATED = ["gate_proj", "up_proj", "down_proj"]
NVFP4 = ["weight", "weight_scale", "weight_scale_2"]


@pytest.mark.parametrize(
    ("folder", "layers", "projections", "suffixes", "expected"),
    [
        # The last of GLM-5's layers is its MTP one.
        (
            "config-glm5-fp8",
            range(3, 79),
            GATED,
            ["weight", "weight_scale_inv"],
            ("fp8_block", 75, 256, 3 * 2048 * 6144 + 4608),
        ),
        (
            "config-qwen3.6-nvfp4",
            range(40),
            GATED,
            NVFP4,
            ("nvfp4", 40, 256, 3 * 512 * 2048 * 9 // 16 + 4 * (1024 + 2048)),
        ),
        (
            "config-nemotron3-nvfp4",
            [1, 3],
            GATED[1:],
            NVFP4,
            ("nvfp4", 2, 512, 2 * 2688 * 1024 * 9 // 16 + 4 * (2688 + 1024)),
        ),
    ],
)
def test_config(folder, layers, projections, suffixes, expected):
    write_named_experts("m", layers, projections, suffixes)
    for config in (REAL / folder).iterdir():
        shutil.copyfile(config, Path("m", config.name))
    banks = report("estimate", "m", "--sizes-only")["banks"]
    assert (banks["format"], banks["layers"], banks["experts"], sum(banks["strides"].values())) == expected


@pytest.mark.parametrize(
    ("name", "cache_bytes"),
    [
        ("config-qwen3.6-nvfp4", 149749760),  # As llama.cpp allocates for Qwen3.5-35B-A3B, whose geometry it has.
        ("config-glm5-fp8", 78 * (512 + 64 + 128) * 2 * 4096),  # With the keys of its indexer.
        ("config-deepseek-v3.2", 61 * (512 + 64 + 128) * 2 * 4096),
        ("config-minimax-m3", (60 * 4 + 57) * 2 * 128 * 2 * 4096),  # Its indexers keep values too.
        ("config-nemotron3-nvfp4", 8 * 2 * 2 * 128 * 2 * 4096 + 40 * 4 * (3 * (8192 + 2 * 8 * 128) + 8192 * 128)),
    ],
)
def test_real_configs_give_their_cache(name, cache_bytes):
    write_shard("model/a.safetensors", a=1)
    Path("model/config.json").symlink_to(REAL / name / "config.json")
    assert report("estimate", "model", "--context", 4096)["cache"]["total_bytes"] == cache_bytes


def test_each_has_a_twin():
    models = [
        *(path for path in REAL.iterdir() if path.is_dir()),
        *(REAL / row["path"] for row in EXPECTED["checkpoints"]),
    ]
    for model in dict.fromkeys(models):
        captured, twin = twin_of(model)
        assert captured["notes"] == [], model
        for flags in ([], ["--sizes-only"], ["--sizes-only", "--context", 4096]):
            assert answer(twin, *flags) == answer(model, *flags), model
        original, made = (path if path.is_dir() else path.parent for path in (model, twin))
        for name in captured["whole"] + captured["headers"]:
            kept = (made / name).read_bytes().rstrip(b"\0")
            pairs = zip((original / name).read_bytes()[: len(kept)], kept, strict=True)
            assert {ours for theirs, ours in pairs if ours != theirs} <= {ord("x")}, (model, name)
        run("replay", captured["path"])


VLLM = REAL / "vllm" if "LOADPROOF_REAL_FILES" in os.environ else None


def expanded(patterns):
    return {
        each["name"].format(i=layer, e=expert): (each["dtype"], each["shape"])
        for each in patterns
        for layer in each.get("i", [0])
        for expert in range(each.get("experts", 1))
    }


@pytest.mark.parametrize("row", json.loads((VLLM / "launches.json").read_text())["launches"] if VLLM else [None])
def test_vllm_launch(row):
    model = json.loads((VLLM / "models.json").read_text())[row["model"]]
    folder = write_checkpoint(Path("model"), model["config"], expanded(model["tensors"]))
    gpu = row["gpu"].lower().replace("5090", "rtx5090")
    flags = [
        "--engine",
        "vllm",
        "--gpu",
        gpu,
        "--kv-cache-memory-bytes",
        row["kv_cache_memory_bytes"],
        *row["flags"].split(),
    ]
    if not row["starts"]:
        assert refusal(folder, *flags, command="plan")["code"] == "unsupported"
        return
    ours = report("plan", folder, *flags, exit=None)["vllm"]
    assert "stage_weight_bytes" in row
    assert ours == ours | {key: row[key] for key in row.keys() & ours.keys()}


@pytest.mark.parametrize(
    ("name", "flags", "logged"),
    [
        ("llama3.1-8b", "", 14.99),
        ("llama3.1-8b", "-tp 2", 7.51),
        ("llama3.1-8b", "-tp 4", 3.77),
        ("llama3.1-8b", "-pp 2", 7.51),
        ("llama3.1-8b", "-pp 4", 4.26),
        ("qwen3-8b", "", 15.27),
        ("qwen3-8b", "-pp 3", 5.48),
        ("gpt-oss-20b", "--compute-capability 12.0 --attention-backend TRITON_ATTN", 13.8),
        ("deepseek-v3", "-tp 8", 79.74),
        ("qwen3.5-35b-a3b", "", 65.53),
        ("qwen3.5-35b-a3b", "--language-model-only", 64.69),
    ],
)
def test_vllm_log(name, flags, logged):
    model = json.loads((VLLM / "models.json").read_text())[name]
    folder = write_checkpoint(Path("model"), model["config"], expanded(model["tensors"]))
    plan = report("plan", folder, "--engine", "vllm", "--gpu", "h100", *flags.split(), exit=None)
    assert plan["vllm"]["stage_weight_bytes"][0] / 2**30 == pytest.approx(logged, rel=0.01)
