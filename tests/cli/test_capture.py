import base64
import json
import os
import struct
from pathlib import Path

import pytest
from checkpoints import INDEX, gguf_string, write_gguf, write_index, write_shard, write_sparse
from hub import MODEL
from program import GiB, KiB, MiB, refusal, report, run
from twins import all_bytes_of, answer, header_of, listing, start_of, twin_of

from schemas import validator

WEIGHTS = b"\x01\x9fWEIGHTS" * 64
TOKEN = "hf_" + "aB3" * 11 + "z"


def fill_with_weights(path, start):
    with Path(path).open("r+b") as file:
        file.seek(start)
        file.write((WEIGHTS * 2000)[: Path(path).stat().st_size - start])


@pytest.fixture
def model():
    write_shard("m/a.safetensors", a=4000)
    write_shard("m/sub/b.safetensors", b=5 * GiB)
    write_shard("m/original/consolidated.safetensors", c=100)
    write_index("m", {"a": "a.safetensors", "b": "sub/b.safetensors"})
    write_sparse("m/pytorch_model.bin", WEIGHTS, GiB)
    Path("m/config.json").write_bytes(b'\xef\xbb\xbf{\r\n "limit": Infinity, "model_type": "caf\xc3\xa9"}\r\n')
    Path("m/empty").mkdir()
    for shard in ("m/a.safetensors", "m/sub/b.safetensors"):
        fill_with_weights(shard, len(header_of(shard)))
    return Path("m")


def test_a_twin_has_the_names_sizes_headers_and_answer(model):
    captured, twin = twin_of(model)
    assert listing(twin) == listing(model)
    for name in ("a.safetensors", "sub/b.safetensors", "original/consolidated.safetensors"):
        assert header_of(twin / name) == header_of(model / name)
    for name in (INDEX, "config.json"):
        assert (twin / name).read_bytes() == (model / name).read_bytes()
    assert answer(twin) == answer(model)
    assert captured["expected"]["tensor_bytes"] == 4000 + 5 * GiB
    assert (captured["whole"], captured["names_only"]) == (["config.json", INDEX], ["empty", "pytorch_model.bin"])
    assert b"WEIGHTS" not in all_bytes_of(twin)
    validator("case").validate(json.loads(Path(captured["path"]).read_text()))
    run("replay", captured["path"])


DAMAGES = {
    "truncated": lambda: os.truncate("m/sub/b.safetensors", GiB),
    "missing_file": lambda: Path("m/a.safetensors").unlink(),
    "not_a_file": lambda: (Path("m/a.safetensors").unlink(), os.mkfifo("m/a.safetensors")),
    "malformed_index": lambda: Path("m", INDEX).write_text('{"weight_map": {"a"'),
    "unfinished_download": lambda: Path("m/a.safetensors.aria2").write_text("x"),
    "malformed_header": lambda: write_sparse("m/a.safetensors", struct.pack("<Q", 3000) + b'{"a' + WEIGHTS, 5000),
}


@pytest.mark.parametrize("code", DAMAGES)
def test_damage_is_kept(model, code):
    DAMAGES[code]()
    captured, twin = twin_of(model)
    assert answer(twin) == answer(model) == code
    assert captured["expected"]["refusal"] in (code, "any")
    assert b"WEIGHTS" not in all_bytes_of(twin)
    run("replay", captured["path"])
    assert report("replay", captured["path"], "--planted", "never_refuses", exit=1)["verdict"] == "failed"


@pytest.mark.parametrize("wrong_length", [None, 50_000, 2**40])
def test_a_gguf_keeps_its_header_and_no_weights(wrong_length):
    numbers = struct.pack("<IIQ", 9, 4, wrong_length or 1) + bytes(4)
    size = write_gguf("m.gguf", {"general.architecture": "llama", "list": numbers}, [("a", "F32", [100_000])])
    header = start_of("m.gguf", size - 400_000)
    fill_with_weights("m.gguf", len(header))
    Path("diary.txt").write_text("It lies beside the model, and is none of its business.")
    captured, twin = twin_of("m.gguf")
    assert list(listing(twin.parent)) == ["m.gguf"]
    assert b"WEIGHTS" not in twin.read_bytes()
    assert isinstance(answer(twin), str) == (wrong_length == 2**40)
    assert wrong_length or (start_of(twin, len(header)), answer(twin)) == (header, answer("m.gguf"))


def test_links_stay_links_and_name_no_folder_of_the_machine(model, tmp_path):
    Path("private-folder").mkdir()
    Path("m/a.safetensors").rename("private-folder/blob")
    Path("m/a.safetensors").symlink_to(tmp_path / "private-folder/blob")
    Path("m/sub").rename("private-folder/shards")
    Path("private-folder/shards/unrelated.txt").write_text("x")
    Path("m/sub").symlink_to("../private-folder/shards")
    for name, target in {"gone": "/nowhere/private-folder", "loop": "loop", "root": "/", "here": "."}.items():
        Path("m", name).symlink_to(target)
    captured, twin = twin_of(model)
    assert listing(twin) == listing(model)
    assert answer(twin) == answer(model)
    assert captured["expected"]["weight_bytes"] == answer(model)[0][0]
    text = Path(captured["path"]).read_text()
    assert [word for word in ("private", "unrelated", tmp_path.name) if word in text] == []
    for path in Path("twin0").rglob("*"):
        assert Path(os.path.realpath(path)).is_relative_to(Path("twin0").resolve())


@pytest.mark.parametrize("named", ["", "/snapshots/c0", "/snapshots/c0/model.safetensors"])
def test_a_hub_cache_keeps_its_layout(named):
    write_shard("models--o--n/blobs/ab12", a=MiB)
    for folder in ("snapshots/c0", "refs"):
        Path("models--o--n", folder).mkdir(parents=True)
    Path("models--o--n/refs/main").write_text("c0")
    Path("models--o--n/snapshots/c0/model.safetensors").symlink_to("../../blobs/ab12")
    captured, twin = twin_of("models--o--n" + named)
    assert (str(twin), answer(twin)) == ("twin0" + named, answer("models--o--n" + named))
    assert captured["expected"]["tensor_bytes"] == MiB
    Path("models--o--n/blobs/" + "c" * 64 + ".incomplete").write_text("x")
    assert answer(twin_of("models--o--n" + named)[1]) == answer("models--o--n" + named)


def test_no_token_and_no_path_of_the_machine(model, tmp_path):
    Path("m/.git").mkdir()
    for name in (".git/config", ".env", "trainer_state.json", "secret_config.json"):
        Path("m", name).write_text(json.dumps({"password": "swordfish"}))
    config = {"_name_or_path": f"{tmp_path}/m", "token": TOKEN, "base": "/home/someone/base"}
    Path("m/config.json").write_text(json.dumps(config))
    captured, twin = twin_of(model)
    kept = all_bytes_of(twin) + Path(captured["path"]).read_bytes()
    assert [secret for secret in ("swordfish", TOKEN, str(tmp_path)) if secret.encode() in kept] == []
    assert json.loads((twin / "config.json").read_text())["_name_or_path"].startswith("/xxx")
    assert (b"someone" in kept, ["config.json" in note for note in captured["notes"]]) == (False, [True])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.json", '{"auths": {"SECRET.example": {"auth": "SECRET"}}}'),
        ("config.json", "password = SECRET"),
        ("config.json", '{"model_type": "x", "_name_or_path": "https://u:SECRET@h/m?s=SECRET", "hub_token": "SECRET"}'),
        ("config.json", '{"model_type": "x", "text_config": {"bases": ["SECRET/m", "C:\\\\SECRET"]}, "cut": "/SECRET'),
        ("config.json", '{"model_type": "x", "a": "<Args out=/home/SECRET>", "b": {"/SECRET/1": 1, "/SECRET/2": 2}}'),
        ("config.json", '{"model_type": "x", "wandb_key": "SECRET", "accessToken": "SECRET", "train_file": "SECRET"}'),
        ("config.json", '{"num_layers": 3, "db": {"host": "SECRET"}}'),
        ("generation_config.json", '{"output_dir": "SECRET"}'),
        (INDEX, '{"metadata": {"run": "SECRET"}, "weight_map": {"a": "model.safetensors"}}'),
        ("customers.index.json", '["SECRET"]'),
        (".docker/config.json", '{"model_type": "SECRET"}'),
        ("code/params.json", '{"n_layers": "SECRET"}'),
        ("data/SECRET.csv", ""),
        (".venv/lib/site-packages/SECRET.pth", ""),
        ("refs/main", "SECRET"),
    ],
)
@pytest.mark.parametrize("named", ["", "model.safetensors"])
def test_nothing_private_is_kept_of_what_lies_beside_a_model(name, text, named):
    write_shard("m/model.safetensors", a=1)
    Path("m", name).parent.mkdir(parents=True, exist_ok=True)
    Path("m", name).write_text(text)
    _, twin = twin_of(Path("m", named))
    assert b"SECRET" not in all_bytes_of("twin0") + str(listing("twin0")).encode()
    assert answer(twin) == answer(Path("m", named))


def test_what_an_engine_reads_of_a_config_is_kept():
    write_shard("m/model.safetensors", a=1)
    config = {"model_type": "x", "eos_token": "</s>", "auto_map": {"AutoModel": "owner/name--modeling.X"}}
    config["quantization_config"] = {"ignore": ["re:.*mlp\\.gate$"]}
    Path("m/config.json").write_text(json.dumps(config))
    assert json.loads((twin_of("m")[1] / "config.json").read_text()) == config


def test_free_text_in_headers_is_overwritten():
    tensor = {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}
    header = json.dumps({"__metadata__": {"format": "pt", "data": '{"SECRET": "é"}'}, "a": tensor}).encode()
    Path("m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + b"\0")
    made = json.loads(header_of(twin_of("m.safetensors")[1])[8:])
    assert made == {"__metadata__": {"format": "pt", "data": "x" * 24}, "a": tensor}

    tags = struct.pack("<IIQ", 9, 8, 1) + gguf_string("SECRET")
    kept = {"general.architecture": "llama", "llama.rope.scaling.type": "yarn", "tokenizer.chat_template": "KEPT"}
    private = {"general.name": "SECRET", "quantize.imatrix.file": "SECRET", "general.tags": tags}
    private |= {"tokenizer.source": "/SECRET", "adapter.lora.source": "/SECRET"}
    write_gguf("g/m.gguf", kept | private, [("a", "F32", [8])])
    Path("g/config.json").write_text('{"model_type": "SECRET"}')
    for model in ("g", "g/m.gguf"):
        twin = twin_of(model)[1]
        folder = twin if twin.is_dir() else twin.parent
        assert (folder / "m.gguf").read_bytes() == Path("g/m.gguf").read_bytes().replace(b"SECRET", b"xxxxxx")
        assert b"SECRET" not in all_bytes_of(folder)


def test_any_name_is_kept_and_stays_text(model):
    names = [b"\x1b[31m\n$(x)", b"latin-\xe9", "模型".encode(), b"-rf", b"n" * 255]
    for name in names:
        Path(os.fsdecode(b"m/" + name)).write_text("x")
    assert "\x1b" not in run("capture", model, "case.json").stdout
    run("make", "case.json", "twin")
    assert listing("twin") == listing(model)


@pytest.mark.parametrize("address", [MODEL, "{url}/plain/", "{url}/plain/" + INDEX + "?token=swordfish"])
def test_a_remote_model(hub, address, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "swordfish")
    write_sparse("repo/pytorch_model.bin", WEIGHTS, GiB)
    captured, twin = twin_of(address.format(url=hub.url))
    assert answer(twin) == answer("repo")
    assert header_of((twin if twin.is_dir() else twin.parent) / "a b#.safetensors") == header_of(
        "repo/a b#.safetensors"
    )
    assert "swordfish" not in Path(captured["path"]).read_text()
    assert "pytorch_model.bin" not in hub.furthest
    assert max(hub.furthest.values()) < len(header_of("repo/a b#.safetensors")) + 32 * KiB


def test_a_server_that_fails_gives_no_case(hub):
    hub.intercept = lambda handler: "b.safetensors" in handler.path and handler.reply(400)
    assert refusal(MODEL, "case.json", command="capture")["code"] == "io_error"
    assert not Path("case.json").exists()


def test_cases_are_small():
    eight = report("generate", "eight", "--architecture", "qwen3", "--parameters", "110B")["models"][0]["model"]
    assert len(list(Path(eight).glob("*.safetensors"))) >= 8
    assert report("capture", eight, "eight.json")["bytes"] < 64 * KiB

    words = [gguf_string(f"{number * 2654435761 % 2**32:x}") for number in range(500_000)]
    vocabulary = struct.pack("<IIQ", 9, 8, len(words)) + b"".join(words)
    write_gguf("m.gguf", {"tokenizer.ggml.tokens": vocabulary}, [("a", "F32", [2**30])])
    captured, twin = twin_of("m.gguf")
    assert captured["bytes"] < 6 * MiB < captured["kept_bytes"]
    assert start_of(twin, 9 * MiB) == start_of("m.gguf", 9 * MiB)


def test_nothing_is_overwritten(model):
    Path("case.json").write_text("mine")
    Path("link.json").symlink_to("elsewhere.json")
    for out in ("case.json", "link.json", "absent/case.json"):
        assert refusal(model, out, command="capture")["code"] == "io_error"
    assert (Path("case.json").read_text(), Path("elsewhere.json").exists()) == ("mine", False)


def test_a_case_says_what_it_has_no_answer_for():
    Path("p/unet").mkdir(parents=True)
    Path("p/model_index.json").write_text('{"unet": ["diffusers", "UNet"]}')
    write_shard("p/unet/diffusion_pytorch_model.safetensors", a=1)
    captured, twin = twin_of("p")
    assert "weight_bytes" in captured["expected"]["none_for"]
    assert answer(twin) == answer("p")
    assert "no answer for weight_bytes" in run("replay", captured["path"]).stdout
    assert "pipeline" in run("shrink", captured["path"], "--", "echo", "{}", exit=4).stderr


def zstd_frame(stated_size, zeros):
    blocks = [(2 | 2**20 | (i + 1 == zeros // 2**17)).to_bytes(3, "little") + b"\0" for i in range(zeros // 2**17)]
    return base64.b64encode(b"\x28\xb5\x2f\xfd\xc0\x58" + struct.pack("<Q", stated_size) + b"".join(blocks)).decode()


@pytest.mark.parametrize(
    ("files", "more", "cause"),
    [
        ([{"path": "../out"}], {}, "plain and relative"),
        ([{"path": "/tmp/out"}], {}, "plain and relative"),
        ([{"path": "a", "kind": "link", "target": "../out"}], {}, "plain and relative"),
        ([{"path": "a", "kind": "link", "target": "b"}, {"path": "a/out"}], {}, "leads through"),
        ([{"path": "a"}, {"path": "a"}], {}, "no two files"),
        ([{"path": f"{n}/" + "a/" * 900 + "a"} for n in range(300)], {}, "200,000 steps"),
        ([{"path": "a", "text": {"packed": 1}}], {}, "left of the pack"),
        ([], {"pack": "not Base64"}, "not Base64"),
        ([], {"pack": zstd_frame(GiB, GiB)}, "would expand"),
        ([], {"pack": zstd_frame(MiB, GiB)}, "is damaged"),
        ([], {"pack": zstd_frame(MiB, MiB)}, "holds more"),
    ],
    ids=range(11),
)
def test_a_bad_case_makes_nothing(files, more, cause):
    case = {"loadproof_case": 1, "manifest": {"files": files}, "expected": {"refusal": "any"}} | more
    Path("case.json").write_text(json.dumps(case))
    assert cause in refusal("case.json", "twin", command="make")["message"]
    assert [path.name for path in Path().iterdir()] == ["case.json"]


def test_only_a_judge_gives_the_cache():
    model = report("generate", "g", "--format", "gguf", "--architecture", "llama")["models"][0]["model"]
    run("capture", model, "other.json", "--context", 1000)
    case = json.loads(Path("other.json").read_text())
    assert (case["request"]["cache"], "cache_bytes" in case["expected"]["none_for"]) == ({"context": 1000}, True)
