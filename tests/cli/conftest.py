import os
from pathlib import Path

import pytest
from checkpoints import write_index, write_shard
from hub import Hub
from program import REGRESSIONS, GiB, run


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mixed_quant_model():
    """40 layers of 256 experts, as a sparse file."""
    return run("make", REGRESSIONS / "mixed-quant-banks.json", "mixed").stdout.strip()


@pytest.fixture
def hub(monkeypatch):
    for name in [
        name
        for name in os.environ
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy")
    ]:
        monkeypatch.delenv(name)
    write_shard("repo/a b#.safetensors", a=GiB, **{f"tensor_{i}": 1 for i in range(2000)})
    write_shard("repo/sub/b.safetensors", b=GiB)
    write_index("repo", {"a": "a b#.safetensors", "b": "sub/b.safetensors"})
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
        monkeypatch.setenv("HF_HOME", str(Path("home").resolve()))
        yield server
        server.shutdown()
