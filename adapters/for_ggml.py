"""ggml's own GGUF reader, from the libggml-base.so that is named on the command line. It is also a judge of our
generators."""

import ctypes
import os
import sys
from ctypes import c_bool, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

from claims import FILE_SETS
from gguf_parts import parts_of
from serve import Message, serve


class InitParams(ctypes.Structure):
    _fields_ = (("no_alloc", c_bool), ("context", c_void_p))


os.environ["GGML_NO_BACKTRACE"] = "1"
ggml = ctypes.CDLL(sys.argv[1])
for function, result, arguments in [
    (ggml.ggml_version, c_char_p, []),
    (ggml.gguf_init_from_file, c_void_p, [c_char_p, InitParams]),
    (ggml.gguf_get_n_tensors, c_int64, [c_void_p]),
    (ggml.gguf_get_tensor_name, c_char_p, [c_void_p, c_int64]),
    (ggml.gguf_get_tensor_size, c_size_t, [c_void_p, c_int64]),
    (ggml.gguf_free, None, [c_void_p]),
]:
    function.restype, function.argtypes = result, arguments  # type: ignore[assignment]


def answer(request: Message) -> Message:
    sizes = {}
    for part in parts_of(Path(request["path"])):
        header = ggml.gguf_init_from_file(bytes(part), InitParams(no_alloc=True))
        if not header:
            return {"refused": f"ggml rejects {part.name}"}
        for i in range(ggml.gguf_get_n_tensors(header)):
            sizes[ggml.gguf_get_tensor_name(header, i).decode()] = ggml.gguf_get_tensor_size(header, i)
        ggml.gguf_free(header)
    return {"bytes": sum(sizes.values()), "tensors": sizes}


# Q2_0 is newer than this build. With no_alloc it does not look at the data: llama.cpp's loader does that.
# It divides by a dimension of zero.
without = [*FILE_SETS, "ggml_Q2_0", "part_one_byte_short", "empty_tensor"]
hello = {"name": "ggml", "version": ggml.ggml_version().decode(), "without": without}
serve({**hello, "formats": ["gguf"], "quantities": ["tensor_bytes"]}, answer, refusals=())
