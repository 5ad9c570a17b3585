"""This module measures a safetensors folder. Each branch on `bug` is a deliberate mistake."""

import json
import math
import os
import re
import stat
from typing import Any

INDEX_NAME = "model.safetensors.index.json"
MAX_HEADER_BYTES = 100_000_000
NUMBERED = re.compile(r"(.*)-([0-9]+)-of-([0-9]+)\.safetensors")

DTYPES_BY_BITS = {
    4: "F4",
    6: "F6_E2M3 F6_E3M2",
    8: "BOOL U8 I8 F8_E5M2 F8_E4M3 F8_E8M0 F8_E4M3FNUZ F8_E5M2FNUZ",
    16: "I16 U16 F16 BF16",
    32: "I32 U32 F32",
    64: "I64 U64 F64 C64",
}
BITS = {dtype: bits for bits, dtypes in DTYPES_BY_BITS.items() for dtype in dtypes.split()}


def regular_size(path: str) -> int:
    """Return a file's size. This comes before every open, so a FIFO is never opened."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a regular file")
    return status.st_size


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise ValueError("the header repeats a key")
    return result


def whole_numbers(value: object) -> list[int]:
    if not isinstance(value, list) or any(type(item) is not int or not 0 <= item < 2**64 for item in value):
        raise ValueError("a shape or a pair of offsets is not a list of whole numbers")
    return value


def tensor_length(dtype: str, shape: list[int], bug: str) -> int:
    if dtype not in BITS:
        raise ValueError(f"the dtype {dtype} is unknown")
    if bug == "st_row_packing" and shape:
        return math.prod(shape[:-1]) * ((shape[-1] * BITS[dtype] + 7) // 8)
    elements = math.prod(shape)
    if bug == "st_int32_elements":
        elements = (elements + 2**31) % 2**32 - 2**31
    bits = elements * BITS[dtype]
    if bits % 8:
        raise ValueError("a tensor does not fill whole bytes")
    return bits // 8


def read_header(path: str, size: int, bug: str) -> tuple[dict[str, Any], int]:
    """Return the header's tensor entries and the number of bytes that follow the header."""
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MAX_HEADER_BYTES or 8 + length > size:
            raise ValueError(f"the header of {path} is too long or cut short")
        text = file.read(length).decode("utf-8")
    if bug == "st_header_characters":
        length = len(text)
    header = json.loads(text, object_pairs_hook=without_repeats)
    if not isinstance(header, dict):
        raise ValueError("the header is not an object")
    metadata = header.pop("__metadata__", {})
    may_be_null = True
    if bug == "st_null_metadata":
        may_be_null = False
    if metadata is None and may_be_null:
        metadata = {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        raise ValueError("the metadata is not a map of strings")
    if bug == "st_dunder_names":
        header = {name: entry for name, entry in header.items() if not name.startswith("__")}
    return header, size - 8 - length


def read_tensors(path: str, size: int, bug: str) -> dict[str, int]:
    """Check one file and return the bytes of each of its tensors."""
    header, data_bytes = read_header(path, size, bug)
    lengths = {}
    spans = []
    for name, entry in header.items():
        begin, end = whole_numbers(entry["data_offsets"])
        lengths[name] = tensor_length(entry["dtype"], whole_numbers(entry["shape"]), bug)
        if end - begin != lengths[name]:
            raise ValueError(f"the length of {name} contradicts its shape")
        spans.append((begin, end))
    ordered = sorted(spans)
    if bug == "st_sort_by_begin":
        ordered = sorted(spans, key=lambda span: span[0])
    position = 0
    for begin, end in ordered:
        if begin != position:
            raise ValueError(f"{path} has a gap or an overlap")
        position = end
    if position != data_bytes:
        raise ValueError(f"the tensors of {path} do not end where the file does")
    return lengths


def read_weight_map(folder: str, bug: str) -> dict[str, str] | None:
    path = os.path.join(folder, INDEX_NAME)
    if not os.path.lexists(path):
        return None
    size = regular_size(path)
    if bug == "st_index_cap":
        size = min(size, 10 * 2**20)
    with open(path, "rb") as file:
        index = json.loads(file.read(size).decode("utf-8"))
    if not isinstance(index, dict):
        raise ValueError("the index is not an object")
    weight_map = index.get("weight_map")
    if weight_map is None:
        return None
    if not isinstance(weight_map, dict) or not all(isinstance(name, str) for name in weight_map.values()):
        raise ValueError("the weight_map is not a map of strings")
    return weight_map


def check_numbered_sets(names: list[str], bug: str) -> None:
    sets: dict[tuple[str, int], set[int]] = {}
    for name in names:
        match = NUMBERED.fullmatch(name)
        if match is None:
            continue
        prefix, number, total = match.groups()
        if bug == "st_five_digit_total" and (len(number) != 5 or len(total) != 5):
            continue
        if bug == "st_sets_merged":
            prefix = ""
        sets.setdefault((prefix, int(total)), set()).add(int(number))
    for (prefix, count), numbers in sets.items():
        # Some writers count from zero, and they end at either N - 1 or N.
        unbroken = max(numbers) - min(numbers) + 1 == len(numbers)
        if not unbroken or len(numbers) < count or max(numbers) > count:
            raise ValueError(f"the set of {count} shards named {prefix} is incomplete")


def mapped_files(weight_map: dict[str, str], bug: str) -> dict[str, set[str]]:
    """Return each distinct file with the tensors that the index places in it."""
    files: dict[str, set[str]] = {}
    for tensor, name in weight_map.items():
        if os.path.isabs(name) or ".." in name.split("/"):
            raise ValueError(f"the path {name} may leave the folder")
        files.setdefault(os.path.normpath(name), set()).add(tensor)
    if bug == "st_same_basename":
        distinct = {os.path.basename(name): name for name in files}
        files = {name: files[name] for name in distinct.values()}
    if bug == "st_numbering_over_index":
        matches = [match for match in map(NUMBERED.fullmatch, files) if match]
        if any(sum(other[1] == match[1] for other in matches) != int(match[3]) for match in matches):
            raise ValueError("the number of shards contradicts their names")
    return files


def listed_files(folder: str, bug: str) -> dict[str, set[str]]:
    """Return the folder's own files, of which no particular tensors are expected."""
    names = sorted(name for name in os.listdir(folder) if name.endswith(".safetensors") and not name.startswith("._"))
    if bug == "st_skips_training_state":
        names = [name for name in names if "optim" not in name and "ema" not in name]
    if bug == "st_dangling_link":
        names = [name for name in names if os.path.exists(os.path.join(folder, name))]
    check_numbered_sets(names, bug)
    return {name: set() for name in names}


def measure(folder: str, bug: str) -> tuple[int, int]:
    """Return weight_bytes and tensor_bytes."""
    weight_map = read_weight_map(folder, bug)
    files = listed_files(folder, bug) if weight_map is None else mapped_files(weight_map, bug)
    if not files:
        raise ValueError("the model has no safetensors files")
    weight_bytes = 0
    tensors: list[tuple[str, int]] = []
    for name, expected in files.items():
        path = os.path.join(folder, name)
        size = regular_size(path)
        lengths = read_tensors(path, size, bug)
        if not expected <= lengths.keys():
            raise ValueError(f"{name} lacks a tensor that the index places in it")
        if bug == "st_mapped_only" and expected:
            lengths = {tensor: lengths[tensor] for tensor in expected}
        weight_bytes += size
        tensors.extend(lengths.items())
    if bug == "st_names_merged":
        tensors = list(dict(tensors).items())
    return weight_bytes, sum(length for _, length in tensors)
