"""Sparse checkpoints with the shapes of two large models. `scale` multiplies their layers, shards and vocabulary."""

import json
import math
import random
import struct
from collections.abc import Iterator
from pathlib import Path

Tensor = tuple[str, str, list[int]]
DTYPE_BYTES = {"F8_E4M3": 1, "BF16": 2, "F32": 4}
# The id, the block's elements and the block's bytes.
GGML_TYPES = {"F32": (0, 1, 4), "Q4_K": (12, 256, 144), "Q6_K": (14, 256, 210)}


def write_sparse(path: Path, head: bytes, data_bytes: int) -> None:
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + data_bytes)


def fp8_matrix(name: str, rows: int, columns: int) -> Iterator[Tensor]:
    yield f"{name}.weight", "F8_E4M3", [rows, columns]
    yield f"{name}.weight_scale_inv", "F32", [-(-rows // 128), -(-columns // 128)]


def kimi_feed_forward(name: str, width: int) -> Iterator[Tensor]:
    yield from fp8_matrix(f"{name}.gate_proj", width, 7168)
    yield from fp8_matrix(f"{name}.up_proj", width, 7168)
    yield from fp8_matrix(f"{name}.down_proj", 7168, width)


def kimi_layer(number: int) -> Iterator[Tensor]:
    layer = f"model.layers.{number}"
    for name in ("input_layernorm", "post_attention_layernorm", "self_attn.q_a_layernorm", "self_attn.kv_a_layernorm"):
        yield f"{layer}.{name}.weight", "BF16", [7168]
    for name in ("q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj", "o_proj"):
        yield from fp8_matrix(f"{layer}.self_attn.{name}", 1536, 7168)
    yield f"{layer}.self_attn.rotary_emb.inv_freq", "BF16", [56]
    if number == 0:
        yield from [(name, "BF16", [163840, 7168]) for name in ("model.embed_tokens.weight", "lm_head.weight")]
        yield "model.norm.weight", "BF16", [7168]
        yield from kimi_feed_forward(f"{layer}.mlp", 18432)
        return
    yield f"{layer}.mlp.gate.weight", "BF16", [384, 7168]
    yield f"{layer}.mlp.gate.e_score_correction_bias", "F32", [384]
    yield from kimi_feed_forward(f"{layer}.mlp.shared_experts", 2048)
    for expert in range(384):
        yield from kimi_feed_forward(f"{layer}.mlp.experts.{expert}", 2048)


def write_kimi(folder: Path, scale: int = 1) -> Path:
    """Kimi-K2: 139,644 tensors in 61 shards. As the safetensors library does, it orders each by dtype and name."""
    folder.mkdir()
    layers = 1 + 60 * scale
    weight_map = {}
    for number in range(layers):
        shard = f"model-{number + 1}-of-{layers}.safetensors"
        tensors = list(kimi_layer(number))
        weight_map.update({name: shard for name, _, _ in tensors})
        header, end = {}, 0
        for name, dtype, shape in sorted(tensors, key=lambda tensor: (-DTYPE_BYTES[tensor[1]], tensor[0])):
            start, end = end, end + math.prod(shape) * DTYPE_BYTES[dtype]
            header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
        text = json.dumps(header, separators=(",", ":")).encode()
        write_sparse(folder / shard, struct.pack("<Q", len(text)) + text, end)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}, indent=2))
    config = {"model_type": "kimi_k2", "hidden_size": 7168, "moe_intermediate_size": 2048, "n_routed_experts": 384}
    quantization = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    config |= {"num_hidden_layers": layers, "quantization_config": quantization}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def gguf_string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def gguf_strings(count: int, longest: int) -> bytes:
    lengths = random.Random(count).choices(range(1, longest + 1), k=count)
    return struct.pack("<IIQ", 9, 8, count) + b"".join(gguf_string("t" * length) for length in lengths)


def qwen_tensors(layers: int) -> Iterator[Tensor]:
    yield from [("token_embd.weight", "Q4_K", [2048, 248320]), ("output.weight", "Q6_K", [2048, 248320])]
    yield "output_norm.weight", "F32", [2048]
    for number in range(layers):
        block = f"blk.{number}"
        yield from [(f"{block}.attn_{i}.weight", "Q4_K", [2048, 4096]) for i in range(12 if number % 4 == 3 else 15)]
        yield f"{block}.ffn_gate_inp.weight", "F32", [2048, 256]
        yield from [(f"{block}.ffn_{role}_exps.weight", "Q4_K", [2048, 512, 256]) for role in ("gate", "up")]
        yield f"{block}.ffn_down_exps.weight", "Q4_K" if number % 2 else "Q6_K", [512, 2048, 256]


def write_qwen(path: Path, scale: int = 1) -> Path:
    """Qwen3.5-35B-A3B: 733 tensors, after a vocabulary of 248,320 tokens and its merges."""
    tokens = 248_320 * scale
    counts = {"block_count": 40 * scale, "embedding_length": 2048, "expert_count": 256}
    keys = {f"qwen35moe.{key}": struct.pack("<II", 4, value) for key, value in counts.items()}
    keys["general.architecture"] = struct.pack("<I", 8) + gguf_string("qwen35moe")
    keys["tokenizer.ggml.tokens"] = gguf_strings(tokens, 20)
    keys["tokenizer.ggml.token_type"] = struct.pack("<IIQ", 9, 5, tokens) + bytes(4 * tokens)
    keys["tokenizer.ggml.merges"] = gguf_strings(247_587 * scale, 21)

    tensors = list(qwen_tensors(40 * scale))
    head = [b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))]
    head += [gguf_string(key) + value for key, value in keys.items()]
    offset = 0
    for name, type_name, shape in tensors:
        type_id, block_elements, block_bytes = GGML_TYPES[type_name]
        head.append(gguf_string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, type_id, offset))
        offset += math.prod(shape) // block_elements * block_bytes
    text = b"".join(head)
    write_sparse(path, text + bytes(-len(text) % 32), offset)
    return path
