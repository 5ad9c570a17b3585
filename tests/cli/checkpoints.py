"""Small writers for what the generators cannot make. They share nothing with the C++ ones."""

import json
import math
import struct
from pathlib import Path

INDEX = "model.safetensors.index.json"

# name: (id, block elements, block bytes)
GGML = {
    "F32": (0, 1, 4),
    "F16": (1, 1, 2),
    "Q4_0": (2, 32, 18),
    "Q5_0": (6, 32, 22),
    "Q8_0": (8, 32, 34),
    "Q4_K": (12, 256, 144),
    "Q6_K": (14, 256, 210),
    "IQ3_XXS": (18, 256, 98),
    "IQ4_NL": (20, 32, 18),
    "BF16": (30, 1, 2),
}


def write_sparse(path, head, size):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        file.write(head)
        file.truncate(size)
    return size


def write_raw_shard(path, header, data_bytes):
    return write_sparse(path, struct.pack("<Q", len(header)) + header, 8 + len(header) + data_bytes)


def write_shard(path, **bytes_by_tensor):
    header, end = {}, 0
    for name, size in bytes_by_tensor.items():
        header[name] = {"dtype": "U8", "shape": [size], "data_offsets": [end, end + size]}
        end += size
    return write_raw_shard(path, json.dumps(header).encode(), end)


def write_index(folder, weight_map, name=INDEX, **metadata):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).write_text(json.dumps({"metadata": metadata, "weight_map": weight_map}))


def gguf_string(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def gguf_value(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return struct.pack("<I", 8) + gguf_string(value)
    if isinstance(value, list):
        return struct.pack(f"<IIQ{len(value)}I", 9, 4, len(value), *value)
    return struct.pack("<II", 4, value)


def write_gguf(path, keys, tensors):
    """Each tensor is (name, type, shape)."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    head += b"".join(gguf_string(key) + gguf_value(value) for key, value in keys.items())
    offset = 0
    for name, type_name, shape in tensors:
        type_id, block_elements, block_bytes = GGML[type_name]
        head += gguf_string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, type_id, offset)
        offset += -(-(math.prod(shape) // block_elements * block_bytes) // 32) * 32
    return write_sparse(path, head, -(-len(head) // 32) * 32 + offset)


def write_named_experts(folder, layers, projections, suffixes, start="model.layers"):
    """An index that names one expert in each layer, and a shard that only --sizes-only takes."""
    names = [f"{start}.{n}.mlp.experts.0.{each}.{end}" for n in layers for each in projections for end in suffixes]
    write_index(folder, dict.fromkeys(names, "a.safetensors"))
    write_shard(Path(folder, "a.safetensors"), a=1)
