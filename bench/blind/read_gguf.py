"""This module measures a GGUF model. Each branch on `bug` is a deliberate mistake."""

import math
import os
import re
import stat
from dataclasses import dataclass
from typing import BinaryIO

# Each type has a name, a number of elements in a block, and a number of bytes in a block.
TENSOR_TYPES = {
    0: ("F32", 1, 4),
    1: ("F16", 1, 2),
    2: ("Q4_0", 32, 18),
    3: ("Q4_1", 32, 20),
    6: ("Q5_0", 32, 22),
    7: ("Q5_1", 32, 24),
    8: ("Q8_0", 32, 34),
    9: ("Q8_1", 32, 36),
    10: ("Q2_K", 256, 84),
    11: ("Q3_K", 256, 110),
    12: ("Q4_K", 256, 144),
    13: ("Q5_K", 256, 176),
    14: ("Q6_K", 256, 210),
    15: ("Q8_K", 256, 292),
    16: ("IQ2_XXS", 256, 66),
    17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98),
    19: ("IQ1_S", 256, 50),
    20: ("IQ4_NL", 32, 18),
    21: ("IQ3_S", 256, 110),
    22: ("IQ2_S", 256, 82),
    23: ("IQ4_XS", 256, 136),
    24: ("I8", 1, 1),
    25: ("I16", 1, 2),
    26: ("I32", 1, 4),
    27: ("I64", 1, 8),
    28: ("F64", 1, 8),
    29: ("IQ1_M", 256, 56),
    30: ("BF16", 1, 2),
    34: ("TQ1_0", 256, 54),
    35: ("TQ2_0", 256, 66),
    39: ("MXFP4", 32, 17),
    40: ("NVFP4", 64, 36),
    41: ("Q1_0", 128, 18),
    42: ("Q2_0", 64, 18),
    43: ("F8_E4M3", 1, 1),
}

# These are the types of metadata values.
VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
UNSIGNED = (0, 2, 4, 10)
SIGNED = (1, 3, 5, 11)
UINT32 = 4
STRING = 8
ARRAY = 9

DEFAULT_ALIGNMENT = 32
MAX_STRING_BYTES = 2**30
MAX_ITEMS = 2**30
FIRST_PART = re.compile(r"(.*)-00001-of-([0-9]{5})\.gguf", re.DOTALL)


@dataclass
class Part:
    size: int
    alignment: int
    integers: dict[bytes, int]
    tensors: dict[bytes, int]


class Reader:
    """A reader takes fields from a file and refuses to pass its end."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file = file
        self.size = size
        self.position = 0

    def advance(self, length: int) -> None:
        self.position += length
        if self.position > self.size:
            raise ValueError("the header runs past the end of the file")

    def take(self, length: int) -> bytes:
        self.advance(length)
        return self.file.read(length)

    def skip(self, length: int) -> None:
        self.advance(length)
        self.file.seek(length, os.SEEK_CUR)

    def integer(self, length: int, signed: bool = False) -> int:
        return int.from_bytes(self.take(length), "little", signed=signed)

    def count(self, least_item_bytes: int) -> int:
        count = self.integer(8)
        if count > MAX_ITEMS or count * least_item_bytes > self.size - self.position:
            raise ValueError(f"the count {count} is absurd")
        return count

    def string(self) -> bytes:
        length = self.integer(8)
        if length > MAX_STRING_BYTES:
            raise ValueError(f"the string length {length} is absurd")
        return self.take(length)


def padded(length: int, alignment: int) -> int:
    return (length + alignment - 1) // alignment * alignment


def skip_array(reader: Reader, bug: str) -> None:
    kind = reader.integer(4)
    if kind != STRING and kind not in VALUE_BYTES:
        raise ValueError(f"an array cannot hold the type {kind}")
    width = 8 if kind == STRING else VALUE_BYTES[kind]
    count = reader.count(width)
    if bug == "gg_array_cap" and count > 2**18:
        raise ValueError("an array is too long")
    if kind == STRING:
        for _ in range(count):
            item = reader.string()
            if bug == "gg_strict_tokens":
                item.decode("utf-8")
        return
    if bug == "gg_wide_array_items":
        width = min(width, 4)
    reader.skip(count * width)


def read_metadata(reader: Reader, count: int, bug: str) -> dict[bytes, int]:
    """Pass over all the metadata and return the integers in it."""
    keys = set()
    integers = {}
    for _ in range(count):
        key = reader.string()
        if not key or key in keys:
            raise ValueError(f"the key {key!r} is empty or repeated")
        keys.add(key)
        kind = reader.integer(4)
        if bug == "gg_key_suffix" and key.endswith(b".alignment"):
            key = b"general.alignment"
        if key == b"general.alignment" and kind != UINT32:
            raise ValueError("the alignment is not a uint32")
        if kind in UNSIGNED or kind in SIGNED:
            integers[key] = reader.integer(VALUE_BYTES[kind], signed=kind in SIGNED)
        elif kind in VALUE_BYTES:
            reader.skip(VALUE_BYTES[kind])
        elif kind == STRING:
            value = reader.string()
            if bug == "gg_string_cap" and len(value) > 2**20:
                raise ValueError("a string is too long")
        elif kind == ARRAY:
            skip_array(reader, bug)
        else:
            raise ValueError(f"the value type {kind} is unknown")
    return integers


def tensor_length(kind: int, shape: list[int], bug: str) -> int:
    if kind not in TENSOR_TYPES:
        raise ValueError(f"the tensor type {kind} is unknown")
    name, block_elements, block_bytes = TENSOR_TYPES[kind]
    if bug == "gg_q8_1_size" and name == "Q8_1":
        block_bytes = 40
    if bug == "gg_three_dimensions":
        shape = shape[:3]
    elements = math.prod(shape)
    if elements >= 2**63 or any(extent >= 2**63 for extent in shape):
        raise ValueError("a shape is absurd")
    row = shape[0] if shape else 1
    if bug == "gg_blocks_over_total":
        row = elements
    if row % block_elements:
        raise ValueError(f"a row is not whole blocks of {name}")
    return elements // block_elements * block_bytes


def read_tensors(reader: Reader, count: int, alignment: int, bug: str) -> tuple[dict[bytes, int], int]:
    """Return the bytes of each tensor, and the offset at which the last one ends."""
    tensors = {}
    end = 0
    for _ in range(count):
        name = reader.string()
        if name in tensors:
            raise ValueError(f"the tensor {name!r} is repeated")
        rank = reader.integer(4)
        if rank > 4:
            raise ValueError(f"the tensor {name!r} has {rank} dimensions")
        shape = [reader.integer(8) for _ in range(rank)]
        tensors[name] = tensor_length(reader.integer(4), shape, bug)
        offset = reader.integer(8)
        if offset != padded(end, alignment):
            raise ValueError(f"the offset of {name!r} is not the running padded sum")
        end = offset + tensors[name]
    return tensors, end


def read_part(path: str, default_alignment: int, bug: str) -> Part:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        reader = Reader(file, status.st_size)
        # A Git LFS pointer fails here too.
        if reader.take(4) != b"GGUF":
            raise ValueError(f"{path} lacks the GGUF magic")
        if reader.integer(4) not in (2, 3):
            raise ValueError(f"{path} is not little-endian GGUF of version 2 or 3")
        tensor_count = reader.count(24)
        key_count = reader.count(13)
        integers = read_metadata(reader, key_count, bug)
        alignment = integers.get(b"general.alignment", default_alignment)
        if alignment.bit_count() != 1:
            raise ValueError("the alignment is not a power of two")
        tensors, end = read_tensors(reader, tensor_count, alignment, bug)
    data_start = padded(reader.position, alignment)
    needed = data_start + end if tensors else reader.position
    if bug == "gg_empty_needs_padding":
        needed = data_start + end
    if bug == "gg_short_by_header":
        needed = end
    if status.st_size < needed:
        raise ValueError(f"{path} is cut short")
    return Part(status.st_size, alignment, integers, tensors)


def part_path(first_path: str, number: int, count: int, bug: str) -> str:
    """Return the path of a part. The number counts from one, as in the file names."""
    if bug == "gg_resolves_first":
        first_path = os.path.realpath(first_path)
    folder, name = os.path.split(first_path)
    match = FIRST_PART.fullmatch(name)
    if match is None or int(match[2]) != count:
        raise ValueError(f"{name} is not named as the first of {count} parts")
    if bug == "gg_replaces_number":
        return os.path.join(folder, name.replace("00001", f"{number:05d}", 1))
    return os.path.join(folder, f"{match[1]}-{number:05d}-of-{count:05d}.gguf")


def read_parts(path: str, bug: str) -> list[Part]:
    first = read_part(path, DEFAULT_ALIGNMENT, bug)
    count = first.integers.get(b"split.count", 1)
    # Merging the parts of a model leaves a split.count of zero.
    is_split = count not in (0, 1)
    if bug == "gg_zero_split_count":
        is_split = count != 1
    if not is_split:
        return [first]
    if count < 2:
        raise ValueError(f"a model cannot be split into {count} parts")
    default_alignment = DEFAULT_ALIGNMENT
    if bug == "gg_inherited_alignment":
        default_alignment = first.alignment
    if first.integers.get(b"split.no") != 0:
        raise ValueError(f"{path} is not the first part")
    parts = [first]
    for number in range(2, count + 1):
        part = read_part(part_path(path, number, count, bug), default_alignment, bug)
        if part.integers.get(b"split.no") != number - 1 or part.integers.get(b"split.count", count) != count:
            raise ValueError(f"part {number} is misnumbered")
        parts.append(part)
    return parts


def measure(path: str, bug: str) -> tuple[int, int]:
    """Return weight_bytes and tensor_bytes."""
    parts = read_parts(path, bug)
    seen: set[bytes] = set()
    for part in parts:
        if not seen.isdisjoint(part.tensors):
            raise ValueError("a tensor is in two parts")
        if bug == "gg_neighbour_repeats":
            seen.clear()
        seen.update(part.tensors)
    count = sum(len(part.tensors) for part in parts)
    if parts[0].integers.get(b"split.tensors.count", count) != count:
        raise ValueError("split.tensors.count is wrong")
    return sum(part.size for part in parts), sum(sum(part.tensors.values()) for part in parts)
