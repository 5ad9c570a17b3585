"""Models by the names that people use: a quantisation, one of Ollama's, or all the variants."""

import json
from pathlib import Path

import pytest
from checkpoints import write_gguf, write_shard
from hub import MODEL
from program import GiB, refusal, report, run

SIZES = {"block_count": 1, "context_length": 2**20, "embedding_length": 32, "attention.head_count": 1}
KEYS = {"general.architecture": "llama"} | {f"llama.{key}": size for key, size in SIZES.items()}
FILES = {"m-BF16.gguf": 16, "m-F16.gguf": 15, "Q4_K_M/m-Q4_K_M.gguf": 4, "m-UD-Q4_K_XL.gguf": 5, "m-Q4_K.gguf": 3}


def model_at(path, gibibytes):
    tensors = [("token_embd.weight", "F32", [32, gibibytes * GiB // 128]), ("blk.0.attn_norm.weight", "F32", [32])]
    write_gguf(path, KEYS, [*tensors, ("output_norm.weight", "F32", [32])])
    return Path(path).stat().st_size


@pytest.fixture
def sizes(hub):
    for file in list(Path("repo").rglob("*.*")):
        file.unlink()
    write_gguf("repo/a-mmproj-F16.gguf", {"general.architecture": "clip"}, [("v", "F32", [32])])
    return {name: model_at(f"repo/{name}", size) for name, size in FILES.items()}


@pytest.mark.parametrize(
    ("tag", "file"),
    [
        ("f16", "m-F16.gguf"),
        ("Q4_K_M", "Q4_K_M/m-Q4_K_M.gguf"),
        ("Q4_K", "m-Q4_K.gguf"),
        ("Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
    ],
)
def test_a_quantisation_is_a_whole_word(sizes, tag, file):
    assert report("estimate", f"{MODEL}:{tag}")["weight_bytes"] == sizes[file]
    assert "UD-Q4_K_XL" in refusal(f"{MODEL}@main:Q4")["message"]


@pytest.mark.parametrize("model", ["repo", MODEL])
@pytest.mark.parametrize("engine", ["banks", "llama.cpp"])
def test_all_variants(sizes, model, engine):
    words = [model, "--variant", "all", "--engine", engine]
    rows = report("estimate", *words)["variants"]
    assert [(row["name"], row["weight_bytes"]) for row in rows[:2]] == [
        ("BF16", sizes["m-BF16.gguf"]),
        ("F16", sizes["m-F16.gguf"]),
    ]
    assert [row["name"] for row in rows[2:]] == ["UD-Q4_K_XL", "Q4_K_M", "Q4_K"]
    machine = ["--device-memory", "8GiB", "--host-memory", "64GiB", "--context", "1k"]
    for row in report("plan", *words, *machine, exit=None)["variants"]:
        alone = report("plan", row["model"], "--engine", engine, *machine, exit=None)
        assert row["verdict"] == alone.get("verdict", "refused")
        if "pools" in alone:
            needs = [alone["pools"][pool]["need_bytes"] for pool in ("device", "host")]
            assert [row["context"], row["device_bytes"], row["host_bytes"]] == [1024, *needs]


def test_the_exit_of_all_variants(sizes):
    words = ["plan", "--engine", "banks", "repo", "--variant", "all", "--host-memory", "64GiB", "--device-memory"]
    assert " ".join(run(*words, "8GiB").stdout.splitlines()[2].split()) == "F16 15.00 GiB - 15.00 GiB 0 B does not fit"
    run(*words, "2GiB", exit=1)
    Path("repo/m-Q2_K.gguf").write_text("broken")
    assert report(*words, "2GiB", exit=4)["variants"][-1]["verdict"] == "refused"


def test_a_refusal_says_which_variants_there_are(sizes):
    assert "--variant" in refusal("repo")["message"]
    assert "m-UD-Q4_K_XL.gguf" in refusal("repo", "--variant", "Q5_K_M")["message"]


def test_variants_in_safetensors():
    write_shard("m/model.safetensors", a=64)
    write_shard("m/model.fp16.safetensors", a=32)
    assert [row["name"] for row in report("estimate", "m", "--variant", "all")["variants"]] == ["default", "fp16"]


def ollama_model(folder):
    model, projector = (f"{folder}/sha256-{digit * 64}" for digit in "12")
    model_at(model, 2)
    write_gguf(projector, {"general.architecture": "clip"}, [("v", "F32", [2**20])])
    layers = [
        ("template", "3", 10),
        ("projector", "2", Path(projector).stat().st_size),
        ("model", "1", Path(model).stat().st_size),
    ]
    listed = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": "sha256:" + digit * 64, "size": size}
        for kind, digit, size in layers
    ]
    return {"schemaVersion": 2, "layers": listed}, layers[1][2] + layers[2][2]


def test_ollamas_store(monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", "store")
    manifest, size = ollama_model("store/blobs")
    path = Path("store/manifests/registry.ollama.ai/library/llama3.1/latest")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(manifest))
    for name in ("llama3.1", "Llama3.1:latest", "library/llama3.1"):
        estimate = report("estimate", f"ollama:{name}")
        assert (estimate["weight_bytes"], estimate["warnings"]) == (size, [])

    for key, value, code in [
        ("size", 1, "truncated"),
        ("digest", "sha256:../x", "malformed_index"),
        ("mediaType", "x.tensor", "unsupported"),
    ]:
        path.write_text(json.dumps({"layers": [*manifest["layers"][:2], manifest["layers"][2] | {key: value}]}))
        assert refusal("ollama:llama3.1")["code"] == code
    assert "not the name" in refusal("ollama:../x")["message"]


def test_ollamas_registry(hub, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", "empty")
    manifest, size = ollama_model("repo")

    def as_a_registry(handler):
        if handler.path.startswith("/v2/me/model/blobs/"):
            return handler.reply(307, Location="/plain/" + handler.path.split("/")[-1].replace(":", "-"))
        if handler.path.startswith("/v2/"):
            return (
                handler.reply(200, json.dumps(manifest).encode())
                if handler.path.endswith("/manifests/8b")
                else handler.reply(404)
            )
        return False

    hub.intercept = as_a_registry
    assert report("estimate", f"ollama:{hub.url}/me/model:8b")["weight_bytes"] == size
    assert "neither in Ollama's store" in refusal(f"ollama:{hub.url}/me/model")["message"]


def test_a_bare_name_gets_a_hint():
    assert "write hf:owner/name" in refusal("owner/name")["message"]
    assert "write ollama:llama3.1:8b" in refusal("llama3.1:8b")["message"]
    Path("owner").mkdir()
    assert "hf:" not in refusal("owner/name")["message"]


def test_a_context_in_k():
    model_at("m.gguf", 1)
    assert (
        report("estimate", "m.gguf", "--context", "128k")["cache"]
        == report("estimate", "m.gguf", "--context", 131072)["cache"]
    )
