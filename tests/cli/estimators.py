"""Small estimators, right and wrong, for the harness to judge."""

import hashlib
import sys
from pathlib import Path

from program import ROOT

STAT_ONLY = ROOT / "adapters/examples/stat_only.py"
WRAP = ROOT / "adapters/examples/wrap.sh"

TYPES = """
SIZES = '''F32 0 1 4, F16 1 1 2, Q4_0 2 32 18, Q4_1 3 32 20, Q5_0 6 32 22, Q5_1 7 32 24, Q8_0 8 32 34, Q8_1 9 32 36,
Q2_K 10 256 84, Q3_K 11 256 110, Q4_K 12 256 144, Q5_K 13 256 176, Q6_K 14 256 210, Q8_K 15 256 292, IQ2_XXS 16 256 66,
IQ2_XS 17 256 74, IQ3_XXS 18 256 98, IQ1_S 19 256 50, IQ4_NL 20 32 18, IQ3_S 21 256 110, IQ2_S 22 256 82,
IQ4_XS 23 256 136, I8 24 1 1, I16 25 1 2, I32 26 1 4, I64 27 1 8, F64 28 1 8, IQ1_M 29 256 56, BF16 30 1 2,
TQ1_0 34 256 54, TQ2_0 35 256 66, MXFP4 39 32 17, NVFP4 40 64 36, Q1_0 41 128 18, Q2_0 42 64 18'''
TYPES = {key: (int(row[2]), int(row[3])) for row in map(str.split, SIZES.split(",")) for key in row[:2]}

def payloads(table):
    def matrix(name, row, rows):
        block, size = TYPES[str(name).upper()]
        assert row % block == 0
        return row // block * size * rows
    h, i, layers = table["hidden"], table["intermediate"], table["layers"]
    assert min(h, i, table["experts"]) > 0 and len(layers) == table["layer_count"]
    return [(sum(matrix(layer[key], h, i) for key in {"up"} | {"gate"} & set(layer)), matrix(layer["down"], i, h))
            for layer in layers]

def slot(layers):
    return sum(-(-max(bank) // 64) * 64 for bank in zip(*layers))
"""

TABLE = f"""{TYPES}
import json, sys
try:
    table = json.loads(open(sys.argv[1], "rb").read())
    layers = payloads(table)
except (AssertionError, KeyError, TypeError, ValueError):
    sys.exit(3)
print(table["experts"] * len(layers) * slot(layers))
"""

BUGS = {
    "own files": STAT_ONLY.read_text().replace(
        "st_size for file in files", "st_size for file in files if file.parent == folder"
    ),
    "raw banks": TABLE.replace("len(layers) * slot(layers)", "sum(map(sum, layers))"),
    "falls back": STAT_ONLY.read_text().replace(
        "    document = json.loads(index.read_bytes()) if index.exists() else {}\n",
        "    try: document = json.loads(index.read_bytes())\n    except (OSError, ValueError): document = {}\n",
    ),
}


def saved(text, suffix):
    path = Path(hashlib.sha1(text.encode()).hexdigest()[:8] + suffix).resolve()
    path.write_text(text)
    path.chmod(0o755)
    return path


def python(text):
    return [sys.executable, "-SB", saved(text, ".py")]


def script(body):
    return saved(f"#!/bin/sh\n{body}\n", ".sh")


def survivors(scratch):
    """The processes whose TMPDIR is under that folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"TMPDIR=" + bytes(scratch) in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_bytes())
        except OSError:
            pass
    return found
