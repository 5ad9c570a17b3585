"""gguf-py's GGUFReader."""

from importlib.metadata import version
from pathlib import Path

import gguf
from claims import FILE_SETS
from gguf_parts import parts_of
from serve import Message, serve


def answer(request: Message) -> Message:
    parts = parts_of(Path(request["path"]))
    sizes = {tensor.name: int(tensor.n_bytes) for part in parts for tensor in gguf.GGUFReader(part).tensors}
    return {"bytes": sum(sizes.values()), "tensors": sizes}


# Q2_0 is newer than this release. It takes a millisecond over each token of a vocabulary.
hello = {"name": "gguf-py", "version": version("gguf"), "without": [*FILE_SETS, "ggml_Q2_0", "vocabulary"]}
serve({**hello, "formats": ["gguf"], "quantities": ["tensor_bytes"]}, answer)
