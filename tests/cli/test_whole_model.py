"""Folders in which the files at hand are a part of the model, a copy of it, or all of it among clutter."""

import json
import math
from pathlib import Path

import pytest
from checkpoints import INDEX, write_gguf, write_index, write_raw_shard, write_shard, write_sparse
from program import GiB, refusal, report, run, warnings_in

MACHINE = ["--engine", "banks", "--device-memory", "80GiB", "--host-memory", "80GiB"]
BLOB = "c" * 64


def write_json(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(Path(target).resolve())


def files_of(*arguments):
    return sorted(file["path"] for file in report("estimate", *arguments)["files"])


def doubts_about(*arguments):
    return report("estimate", *arguments)["doubts"]


def write_two_shards(folder):
    names = [f"model-0000{number}-of-00002.safetensors" for number in (1, 2)]
    for tensor, name in zip("ab", names, strict=True):
        write_shard(Path(folder, name), **{tensor: GiB})
    write_index(folder, dict(zip("ab", names, strict=True)))
    return names


def write_typed(path, dtype, width, **shapes):
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + width * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    write_raw_shard(path, json.dumps(header).encode(), end)


@pytest.mark.parametrize(
    "weights", ["pytorch_model.bin", "model.PT", "consolidated.00.pth", "last.ckpt", "tf_model.h5", "q4.gguf"]
)
def test_a_head_is_not_taken_for_the_weights_beside_it(weights):
    write_shard("m/value_head.safetensors", head=16_000)
    write_sparse(f"m/{weights}", b"", 14 * GiB)
    refused = refusal("m")
    assert (refused["code"], weights in refused["message"]) == ("ambiguous", True)
    assert files_of("m/value_head.safetensors") == ["value_head.safetensors"]


def test_a_pickle_of_the_same_weights_does_not_outweigh_them():
    write_shard("m/v1-5.safetensors", a=4 * GiB)
    write_sparse("m/v1-5.ckpt", b"", 4 * GiB + 500_000)
    assert files_of("m") == ["v1-5.safetensors"]


def test_a_head_under_a_config_with_layers_is_doubted_where_the_weights_are_elsewhere():
    write_shard("m/value_head.safetensors", **{"v_head.summary.weight": 16_000})
    write_json("m/config.json", {"num_hidden_layers": 8})
    assert doubts_about("m") == ["layers_missing"]


def test_an_indexed_model_fits_among_clutter():
    names = write_two_shards("m")
    for clutter in ("pytorch_model.bin", "optimizer.pt", "other.safetensors.part", "q8.gguf"):
        write_sparse(f"m/{clutter}", b"", 50 * GiB)
    write_sparse(f"m/.cache/huggingface/download/{BLOB}.incomplete", b"", 9)
    assert files_of("m") == names
    assert report("plan", "m", *MACHINE)["verdict"] == "fits"


def test_a_link_stands_for_the_model_that_it_leads_into():
    names = write_two_shards("store")
    link("m/model.safetensors", f"store/{names[1]}")
    assert files_of("m/model.safetensors") == files_of("m") == names
    Path("store", names[0]).unlink()
    assert refusal("m/model.safetensors")["code"] == refusal("m")["code"] == "missing_file"


def test_a_folder_of_links_to_blobs_is_the_model():
    names = write_two_shards("m")
    for number, name in enumerate([*names, INDEX]):
        Path("m", name).rename(f"blob{number}")
        link(f"m/{name}", f"blob{number}")
    assert files_of("m") == files_of(f"m/{names[0]}") == names


def test_a_copy_is_not_counted_twice():
    write_shard("m/weights.safetensors", a=GiB)
    write_shard("m/backup.safetensors", a=GiB)
    assert refusal("m")["code"] == "ambiguous"
    Path("m/weights.safetensors").rename("m/model.safetensors")
    assert files_of("m") == ["model.safetensors"]
    write_shard("m/backup.safetensors", a=GiB, more=1)
    assert '"more"' in refusal("m")["message"]


def test_a_browsers_second_download_shows_by_its_name():
    write_shard("m/model.safetensors", a=GiB)
    write_shard("m/model (1).safetensors", a=GiB)
    assert files_of("m", "--sizes-only") == files_of("m") == ["model.safetensors"]


@pytest.mark.parametrize(
    "sign",
    [
        "b.safetensors.crdownload",
        "b.safetensors.part",
        "a.safetensors.aria2",
        "Unconfirmed 12345.crdownload",
        f".cache/huggingface/download/{BLOB}.incomplete",
        f"../../blobs/{BLOB}.incomplete",
    ],
)
def test_a_download_that_is_under_way(sign):
    snapshot = Path("cache/snapshots/5e5e")
    write_shard(snapshot / "a.safetensors", a=1)
    write_sparse(snapshot / "notes.pdf.part", b"", 9)
    assert files_of(snapshot) == ["a.safetensors"]
    write_sparse(snapshot / sign, b"", 9)
    assert refusal(snapshot)["code"] == "unfinished_download"


def test_a_variant_does_not_hide_a_download():
    write_shard("m/a.fp16.safetensors", a=1)
    write_sparse(f"m/.cache/huggingface/download/{BLOB}.incomplete", b"", 9)
    assert refusal("m", "--variant", "fp16")["code"] == "unfinished_download"


def test_each_module_with_weights_is_counted_or_missed():
    kinds = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense"}
    write_json("m/modules.json", [{"path": path, "type": f"models.{kind}"} for path, kind in kinds.items()])
    write_shard("m/model.safetensors", a=1)
    write_shard("m/2_Dense/model.safetensors", a=1)
    assert files_of("m") == ["2_Dense/model.safetensors", "model.safetensors"]
    Path("m/2_Dense/model.safetensors").unlink()
    assert "2_Dense" in refusal("m")["message"]


def test_the_config_may_name_the_weights_but_not_outside_its_folder():
    write_shard("m/model.safetensors", a=1)
    write_shard("m/real/w.safetensors", a=GiB)
    write_json("m/config.json", {"transformers_weights": "real/w.safetensors"})
    assert files_of("m") == ["real/w.safetensors"]
    write_json("m/config.json", {"transformers_weights": "../m/real/w.safetensors"})
    assert refusal("m")["code"] == "unsafe_path"


def test_a_doubt_withholds_the_yes_until_it_is_accepted():
    write_shard("lora/adapter_model.safetensors", a=1)
    write_json("lora/adapter_config.json", {"base_model_name_or_path": "owner/70b\x1b[2J"})
    assert "owner/70b" in warnings_in(report("estimate", "lora"))["adapter_alone"]

    plan = report("plan", "lora", *MACHINE, "--accept", "layers_missing", exit=4)
    assert (plan["verdict"], plan["doubts"]) == ("undecided", ["adapter_alone"])
    said = run("plan", "lora", *MACHINE, exit=4).stdout
    assert (said.endswith("--accept adapter_alone\n"), "\x1b" in said) == (True, False)
    assert report("verify", "lora", "--backend", "host", "--device", "none", exit=4)["verdict"] == "undecided"

    assert report("plan", "lora", *MACHINE, "--accept", "adapter_alone")["doubts"] == []
    assert report("plan", "--engine", "banks", "lora", "--device-memory", "1GiB", exit=1)["verdict"] == "does_not_fit"
    assert "adapter_alone" in run("plan", "lora", "--accept", "everything", exit=2).stderr


def test_an_adapter_with_its_base_raises_no_doubt():
    write_shard("lora/adapter_model.safetensors", a=1)
    write_two_shards("base")
    write_gguf("lora.gguf", {"general.type": "adapter"}, [("blk.0.attn_q.weight.lora_a", "F32", [8])])
    assert doubts_about("lora.gguf") == ["adapter_alone"]
    assert doubts_about("base", "--with", "lora") == doubts_about("lora", "--with", "base") == []


@pytest.mark.parametrize(
    ("path", "tensor", "is_alone"),
    [
        ("value_head.safetensors", "v_head.summary.weight", True),
        ("new_embeddings.safetensors", "input_embeddings", True),
        ("2_Dense/model.safetensors", "linear.weight", True),
        ("weights.safetensors", "model.layers.0.weight", False),
    ],
)
def test_what_lies_beside_an_adapter_need_not_be_its_base(path, tensor, is_alone):
    write_shard("m/adapter_model.safetensors", a=1)
    write_shard(f"m/{path}", **{tensor: GiB})
    if "/" in path:
        write_json("m/modules.json", [{"path": "", "type": "Transformer"}, {"path": "2_Dense", "type": "Dense"}])
    assert doubts_about("m") == ["adapter_alone"] * is_alone


def test_a_component_is_held_to_its_own_config():
    write_json("m/model_index.json", {"text_encoder": ["transformers", "CLIPTextModel"]})
    write_shard("m/text_encoder/model.safetensors", **{"encoder.layers.0.w": 1})
    for layers, doubts in ((1, []), (2, ["layers_missing"])):
        write_json("m/text_encoder/config.json", {"num_hidden_layers": layers})
        assert doubts_about("m") == doubts


def test_a_draft_needs_its_layers_unless_it_is_only_mtp_blocks():
    keys = {"general.architecture": "llama", "llama.block_count": 3, "llama.nextn_predict_layers": 1}
    for name, blocks in {"whole": [0, 1], "part": [0], "mtp": [2]}.items():
        write_gguf(f"{name}.gguf", keys, [(f"blk.{block}.ffn_up.weight", "F32", [8]) for block in blocks])
    assert doubts_about("whole.gguf", "--with", "part.gguf") == doubts_about("mtp.gguf") == ["layers_missing"]
    assert doubts_about("whole.gguf", "--with", "mtp.gguf") == []


@pytest.mark.parametrize(
    ("config", "names", "is_doubted"),
    [
        ({"num_hidden_layers": 3}, "model.layers.0.w model.layers.2.w", True),
        ({"n_layer": 2}, "transformer.h.0.w", True),
        ({"text_config": {"num_hidden_layers": 2}, "vision_config": {}}, "lm.layers.0.w visual.blocks.1.w", True),
        ({"num_layers": 2, "num_decoder_layers": 2}, "encoder.block.0.w encoder.block.1.w decoder.block.0.w", True),
        ({"num_layers": 2, "num_decoder_layers": 2}, "encoder.block.0.w encoder.block.1.w", False),
        ({"num_hidden_layers": 2}, "blocks.1.w blocks.2.w", False),
        ({"num_hidden_layers": 12}, "albert_layer_groups.0.w", False),
        ({"num_hidden_layers": 3}, "dense_layers.0.w moe_layers.0.w moe_layers.1.w", False),
        ({"num_hidden_layers": 2}, "llm.layers.0.w vpm.encoder.layers.1.w", True),
        ({"num_hidden_layers": 4, "num_block_repeats": [1]}, "encoder.blocks.0.w", False),
        ({"num_hidden_layers": 3}, "stacked.w", False),
    ],
)
def test_layers_that_have_no_tensors(config, names, is_doubted):
    write_json("m/config.json", config)
    write_shard("m/model.safetensors", **dict.fromkeys(names.split(), 1))
    assert doubts_about("m") == ["layers_missing"] * is_doubted


@pytest.mark.parametrize(
    ("config", "is_doubted"),
    [
        ({"dtype": "float32"}, True),
        ({"torch_dtype": "bfloat16"}, False),
        ({"quantization_config": {"dequantize": True}}, True),
        ({"quantization_config": {"run_compressed": False}}, True),
        ({"quantization_config": {"run_compressed": True}, "dtype": "float32"}, False),
    ],
)
def test_weights_that_are_widened_as_they_load(config, is_doubted):
    write_json("m/config.json", config)
    write_typed("m/model.safetensors", "F16", 2, w=[64])
    assert doubts_about("m") == ["widened_at_load"] * is_doubted


def test_half_of_a_stack_of_experts_is_no_other_way_of_stacking():
    config = {"hidden_size": 8, "moe_intermediate_size": 4, "num_experts": 2, "num_hidden_layers": 1}
    write_json("m/config.json", config)

    def write_stacks(up, down):
        shapes = {"layers.0.mlp.experts.gate_up_proj": up, "layers.0.mlp.experts.down_proj": down}
        write_typed("m/model.safetensors", "BF16", 2, **shapes)

    write_stacks([16, 8], [16, 4])
    assert report("estimate", "m")["banks_status"] == "unsized"
    write_stacks([1, 8, 8], [1, 8, 4])
    assert refusal("m")["code"] == "mismatch"
