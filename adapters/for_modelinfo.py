"""modelinfo-cli's analyze_model."""

from importlib.metadata import version

from modelinfo.cli import analyze_model
from serve import Message, serve


def answer(request: Message) -> Message:
    # Its context is that of one sequence.
    each = request["context"] // request["parallel"]
    footprint = analyze_model(request["path"], each, batch_size=request["parallel"])["footprint"]
    return {"bytes": footprint["kv_cache_bytes"]}


# It goes by a file's suffix, takes a path that it cannot find for a repository, and does not claim llama.cpp's padding.
hello = {"name": "modelinfo-cli", "version": version("modelinfo-cli"), "without": ["no_suffix", "padded_context"]}
serve({**hello, "formats": ["gguf"], "quantities": ["cache_bytes"], "settings": ["parallel"]}, answer)
