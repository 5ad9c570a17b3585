"""Writes a GGUF with no data from its keys and tensors. A tensor is its type followed by its shape."""

import math
import struct
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Each type's id, and the elements and bytes of its block.
TYPES = {
    "F32": (0, 1, 4),
    "F16": (1, 1, 2),
    "Q8_0": (8, 32, 34),
    "Q4_K": (12, 256, 144),
    "Q6_K": (14, 256, 210),
    "I32": (26, 1, 4),
    "BF16": (30, 1, 2),
    "MXFP4": (39, 32, 17),
    "F8_E4M3": (43, 1, 1),
}
VALUE_TYPES = {"I": 4, "i": 5, "f": 6, "?": 7, "s": 8, "Q": 10}
LIST = 9
ALIGNMENT = 32


def packed(letter: str, value: Any) -> bytes:
    if letter == "s":
        text: bytes = value.encode()
        return struct.pack("<Q", len(text)) + text
    return struct.pack("<" + letter, value)


def letter_for(key: str, values: list[Any]) -> str:
    if key.endswith(("multipliers", "head_offsets", "head_vocab_sizes")):
        return "Q"
    if key.endswith(("token_type", "token_map", "tap_indices", "candidate_source_layer")):
        return "i"
    return {bool: "?", int: "I", float: "f", str: "s"}[type(values[0])]


def entry(key: str, value: Any) -> bytes:
    values = value if isinstance(value, list) else [value]
    letter = letter_for(key, values)
    kind = [LIST, VALUE_TYPES[letter], len(values)] if isinstance(value, list) else [VALUE_TYPES[letter]]
    return b"".join([packed("s", key), *map(packed, "IIQ", kind), *(packed(letter, each) for each in values)])


def all_keys(keys: Json) -> Json:
    """The outline leaves out the architecture's prefix, and the vocabulary, which is made up here."""
    architecture = keys["architecture"]
    named = {"general.architecture": architecture}
    named |= {f"{architecture}.{key}": value for key, value in keys.items() if key != "architecture"}
    if "vocab_size" not in keys:
        return named
    size = int(keys.get("vocab_size_unpadded") or keys["vocab_size"])
    if "engram.pad_token_id" in keys:
        named[f"{architecture}.engram.token_map"] = [0] * size
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokens += [f"w{number}" for number in range(len(tokens), size)]
    return named | {"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens}


def write_gguf(path: Path, outline: Json) -> str:
    tensors = dict(outline.get("outside", {}))
    for number, kind in enumerate(outline.get("blocks", [])):
        tensors |= {f"blk.{number}.{name}": tensor for name, tensor in outline["kinds"][kind].items()}
    keys = all_keys(outline["keys"])
    header = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(keys)), *map(entry, keys, keys.values())]
    offset = 0
    for name, (type_name, *shape) in tensors.items():
        type_id, block_elements, block_bytes = TYPES[type_name]
        header += [packed("s", name), struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, type_id, offset)]
        offset += aligned(math.prod(shape) // block_elements * block_bytes)
    with path.open("wb") as file:
        file.truncate(aligned(file.write(b"".join(header))) + offset)
    return str(path)


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
