#!/usr/bin/env python3
"""Sizes expert banks from a layer-type table, through ctypes: banks.py [PATH/libloadproof.so]"""

import sys
from collections.abc import Sequence
from ctypes import CDLL, POINTER, Structure, byref, c_bool, c_char_p, c_int32, c_size_t, c_uint64, sizeof

Q4_K, Q6_K = 12, 14


# Structs grow only at their end. Of one that the library hands out, a caller declares no more than it uses.
class Count(Structure):
    _fields_ = (("is_set", c_bool), ("value", c_uint64))


class Refusal(Structure):
    _fields_ = (("struct_size", c_size_t), ("code", c_char_p), ("file", c_char_p), ("message", c_char_p))


class Table(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_uint64) for name in ("hidden", "intermediate", "experts")),
        ("layer_count", c_size_t),
        *((name, POINTER(c_int32)) for name in ("gate_types", "up_types", "down_types")),
    )


class Banks(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("format", c_char_p),
        *((name, c_uint64) for name in ("experts", "payload_bytes", "total_bytes")),
    )


class Estimate(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("format", c_char_p),
        ("weight_bytes", Count),
        ("tensor_bytes", Count),
        ("banks_status", c_char_p),
        ("banks", POINTER(Banks)),
    )


def bank_bytes(library: CDLL, hidden: int, intermediate: int, experts: int, layers: Sequence[Sequence[int]]) -> int:
    """Each layer is the ggml types of its gate, up and down."""
    columns = [(c_int32 * len(layers))(*types) for types in zip(*layers, strict=True)]
    table = Table(sizeof(Table), hidden, intermediate, experts, len(layers), *columns)
    estimate = POINTER(Estimate)()
    library.loadproof_estimate_table.restype = POINTER(Refusal)
    refusal = library.loadproof_estimate_table(byref(table), None, byref(estimate))
    try:
        if refusal:
            raise ValueError(f"{refusal.contents.code.decode()}: {refusal.contents.message.decode(errors='replace')}")
        return int(estimate.contents.banks.contents.total_bytes)
    finally:
        library.loadproof_free_estimate(estimate)
        library.loadproof_free_refusal(refusal)


if __name__ == "__main__":
    loadproof = CDLL(sys.argv[1] if len(sys.argv) > 1 else "libloadproof.so.0")
    print(bank_bytes(loadproof, 2048, 512, 256, [(Q4_K, Q4_K, Q6_K)] * 20 + [(Q4_K, Q4_K, Q4_K)] * 20))
    try:
        bank_bytes(loadproof, 2048, 512, 256, [(Q4_K, Q4_K, 99)])
    except ValueError as refused:
        print(refused)
