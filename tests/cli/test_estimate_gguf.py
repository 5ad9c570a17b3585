import json
import struct
from pathlib import Path

import pytest
from checkpoints import write_gguf, write_shard
from program import refusal, report, run, warnings_in

KEYS = {"general.architecture": "new", "new.block_count": 1, "new.expert_count": 2}
EXPERTS = [("blk.0.ffn_up_exps.weight", "Q4_0", [32, 3, 2]), ("blk.0.ffn_down_exps.weight", "F16", [3, 32, 2])]


def test_mixed_quant_banks(mixed_quant_model):
    banks = report("estimate", mixed_quant_model)["banks"]
    assert banks["strides"] == {"gate_up": 1_179_648, "down": 860_160}
    assert banks["layer_bytes"] == [522_190_848] * 40
    assert (banks["payload_bytes"], banks["total_bytes"]) == (19_503_513_600, 20_887_633_920)

    compact = report("estimate", mixed_quant_model, "--layout", "compact")["banks"]
    assert (compact["strides"], compact["total_bytes"]) == (banks["strides"], 19_503_513_600)
    assert "7.1% over their payload" in run("estimate", mixed_quant_model).stdout


def test_a_table_has_banks_and_no_weights():
    layers = [{"gate": "Q4_K", "up": "q4_k", "down": "Q6_K"}, {"gate": 12, "up": 12, "down": 12}]
    table = {"layer_table": 1, "hidden": 2048, "intermediate": 512, "experts": 256, "layer_count": 2, "layers": layers}
    Path("t.json").write_text(json.dumps(table))
    estimate = report("estimate", "--table", "t.json")
    assert (estimate["weight_bytes"], estimate["banks"]["total_bytes"]) == (None, 2 * 522_190_848)
    assert "--table" in refusal("t.json")["message"]


def test_geometry_comes_from_the_tensors_where_the_metadata_is_silent():
    write_gguf("sha256-0123", KEYS, EXPERTS)
    assert report("estimate", "sha256-0123")["banks"]["strides"] == {"gate_up": 64, "down": 192}


def test_a_width_for_each_layer():
    write_gguf("m.gguf", {**KEYS, "new.expert_feed_forward_length": [3]}, EXPERTS)
    assert report("estimate", "m.gguf")["banks"]["total_bytes"] == 512


@pytest.mark.parametrize(
    ("keys", "tensors", "code"),
    [
        ({"new.expert_feed_forward_length": [4]}, EXPERTS, "mismatch"),
        ({"new.expert_feed_forward_length": []}, EXPERTS, "mismatch"),
        ({"new.expert_count": "2"}, EXPERTS, "incomplete_metadata"),
        ({"new.nextn_predict_layers": struct.pack("<Ii", 5, -1)}, EXPERTS, "incomplete_metadata"),
        ({"new.nextn_predict_layers": 1}, EXPERTS, "mismatch"),
        ({"new.leading_dense_block_count": 1}, EXPERTS, "mismatch"),
        ({"new.block_count": 2**31}, EXPERTS, "over_limit"),
        ({}, [*EXPERTS, ("blk.0.ffn_gate_up_exps.weight", "F16", [32, 6, 2])], "mismatch"),
        ({}, [("blk.0.attn_norm.weight", "F32", [32])], "incomplete_metadata"),
        ({"split.count": 2, "split.no": 0}, EXPERTS, "missing_file"),
        ({"general.alignment": struct.pack("<IQ", 10, 32)}, EXPERTS, "malformed_header"),
        ({"": 1}, EXPERTS, "malformed_header"),
    ],
)
def test_metadata_that_cannot_be_trusted(keys, tensors, code):
    write_gguf("m.gguf", {**KEYS, **keys}, tensors)
    assert refusal("m.gguf")["code"] == code


def test_unsized_banks_say_why():
    write_gguf("m.gguf", KEYS, [("blk.0.ffn_up.0.weight", "F16", [2, 2])])
    estimate = report("estimate", "m.gguf")
    assert (estimate["banks_status"], estimate["banks"]) == ("unsized", None)
    assert "legacy" in warnings_in(estimate)["banks_unsized"]


def test_a_folder_with_several_quantisations_lists_them():
    for name in ("m-Q4_0.gguf", "m-Q8_0.gguf", "mmproj-f16.gguf"):
        write_gguf(name, KEYS, EXPERTS)
    refused = refusal(".")
    assert refused["code"] == "ambiguous"
    assert "2 models: m-Q4_0.gguf, m-Q8_0.gguf" in refused["message"]


def test_companions_are_told_by_their_header_and_never_taken_for_the_model():
    write_gguf("mmproj-f16.gguf", {}, [])
    write_gguf("lora.gguf", {"general.type": "adapter"}, [])
    write_gguf("calibration.gguf", {"general.type": "imatrix"}, [])
    assert refusal(".")["code"] == "no_weights"
    size = write_gguf("m-imatrix-Q4_0.gguf", KEYS, EXPERTS)
    assert report("estimate", ".")["weight_bytes"] == size


def test_a_small_safetensors_file_does_not_hide_a_gguf():
    write_gguf("m.gguf", KEYS, EXPERTS)
    write_shard("adapter.safetensors", a=1)
    assert refusal(".")["code"] == "ambiguous"
    write_shard("model.safetensors", b=10_000)
    assert report("estimate", ".")["format"] == "safetensors"


def test_a_block_that_lost_its_whole_feed_forward_is_pointed_out():
    write_gguf("m.gguf", {**KEYS, "new.block_count": 2}, [*EXPERTS, ("blk.1.attn_norm.weight", "F32", [32])])
    assert warnings_in(report("estimate", "m.gguf"))["bare_blocks"].endswith(": 1")
