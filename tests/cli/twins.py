"""What a twin must have in common with its model."""

import os
import struct
from pathlib import Path

from program import report, run


def twin_of(model, *flags):
    number = len(list(Path().glob("twin*")))
    captured = report("capture", model, f"case{number}.json", *flags)
    return captured, Path(run("make", captured["path"], f"twin{number}").stdout.strip())


def answer(model, *flags):
    estimate = report("estimate", model, *flags, exit=None)
    if not estimate["ok"]:
        return estimate["refusal"]["code"]
    counts = [estimate[name] for name in ("weight_bytes", "tensor_bytes", "banks", "cache", "files")]
    return counts, sorted(warning["code"] for warning in estimate["warnings"])


def start_of(path, length):
    with Path(path).open("rb") as file:
        return file.read(length)


def header_of(shard):
    return start_of(shard, 8 + struct.unpack("<Q", start_of(shard, 8))[0])


def listing(folder):
    """Each name, whether it is a link, and the size of what it leads to."""
    paths = [Path(top, name) for top, folders, files in os.walk(folder) for name in folders + files]
    return {
        str(path.relative_to(folder)): (path.is_symlink(), path.is_file() and path.stat().st_size) for path in paths
    }


def all_bytes_of(folder):
    return b"".join(start_of(path, 2**20) for path in Path(folder).rglob("*") if path.is_file())
