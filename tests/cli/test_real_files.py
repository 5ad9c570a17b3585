"""Files that other people published, with answers worked out by other tools."""

import json
import os
from pathlib import Path

import pytest
from checkpoints import write_gguf
from program import refusal, report

if "LOADPROOF_REAL_FILES" in os.environ:
    REAL = Path(os.environ["LOADPROOF_REAL_FILES"])
    EXPECTED = json.loads((REAL / "expected.json").read_text())
else:
    pytestmark = pytest.mark.skip("LOADPROOF_REAL_FILES is not set")
    EXPECTED = {"checkpoints": [], "tensor_tables": []}


@pytest.mark.parametrize("row", EXPECTED["checkpoints"], ids=lambda row: " ".join([row["path"], *row["flags"]]))
def test_checkpoint(row):
    arguments = [REAL / row["path"], *row["flags"]]
    if "refusal" in row:
        assert refusal(*arguments)["code"] == row["refusal"]
        return
    estimate = report("estimate", *arguments)
    for count in {"weight_bytes", "tensor_bytes"} & set(row):
        assert estimate[count] == row[count]
    if "bank_bytes" in row:
        assert estimate["banks_status"] == "unsized"


@pytest.mark.parametrize("row", EXPECTED["tensor_tables"], ids=lambda row: row["path"])
def test_tensor_table(row):
    tensors = json.loads((REAL / row["path"]).read_text())["tensors"]
    keys = {f"moe.{key}": row[key] for key in ("block_count", "nextn_predict_layers", "expert_count") if key in row}
    write_gguf("m.gguf", {"general.architecture": "moe", **keys}, [(t["name"], t["type"], t["shape"]) for t in tensors])

    estimate = report("estimate", "m.gguf")
    assert estimate["tensor_bytes"] == row["tensor_bytes"]
    assert (estimate["banks"]["layers"], estimate["banks"]["total_bytes"]) == (row["bank_layers"], row["bank_bytes"])
