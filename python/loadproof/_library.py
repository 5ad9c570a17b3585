"""The C API, for a plain estimate: it answers without starting a process."""

import ctypes
import json
import os
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from functools import cache

from loadproof._program import LIBRARY, Json, Refused, StrPath


class Count(ctypes.Structure):
    _fields_ = (("is_set", c_bool), ("value", c_uint64))


class Refusal(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("code", c_char_p), ("file", c_char_p), ("message", c_char_p))


class Estimate(ctypes.Structure):
    """As in loadproof.h, up to the JSON, which has all the rest."""

    _fields_ = (
        ("struct_size", c_size_t),
        ("format", c_char_p),
        ("weight_bytes", Count),
        ("tensor_bytes", Count),
        ("banks_status", c_char_p),
        ("banks", c_void_p),
        ("cache", c_void_p),
        ("file_count", c_size_t),
        ("file_paths", c_void_p),
        ("file_bytes", c_void_p),
        ("warning_count", c_size_t),
        ("warning_codes", c_void_p),
        ("warning_messages", c_void_p),
        ("json", c_char_p),
    )


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.loadproof_estimate_path.restype = POINTER(Refusal)
    return loaded


def estimate_of(model: StrPath) -> Json:
    path = os.fsencode(model)
    if b"\0" in path:
        raise ValueError("embedded null byte")
    estimate = POINTER(Estimate)()
    refusal = library().loadproof_estimate_path(path, None, ctypes.byref(estimate))
    try:
        if refusal:
            it = refusal.contents
            raise Refused(it.message.decode(errors="replace"), it.code.decode(), os.fsdecode(it.file) or None)
        report: Json = json.loads(estimate.contents.json)
        return report
    finally:
        library().loadproof_free_refusal(refusal)
        library().loadproof_free_estimate(estimate)
