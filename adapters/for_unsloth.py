"""The llama.cpp back end of Unsloth Studio."""

import sys
from importlib import import_module
from importlib.metadata import distribution

from serve import Message, serve

package = distribution("unsloth")
sys.path.insert(0, str(package.locate_file("studio/backend")))
Backend = import_module("core.inference.llama_cpp").LlamaCppBackend


def answer(request: Message) -> Message:
    if request["quantity"] == "weight_bytes":
        return {"bytes": Backend._get_gguf_size_bytes(request["path"])}
    backend = Backend(manages_processes=False)  # Otherwise it would stop other llama-servers.
    backend._read_gguf_metadata(request["path"])
    if not backend._can_estimate_kv():
        return {"refused": "it cannot estimate this cache"}
    settings = {
        "n_parallel": request["parallel"],
        "kv_unified": request["kv_unified"],
        "n_ubatch": request["ubatch_size"],
    }
    return {"bytes": backend._estimate_kv_cache_bytes(request["context"], request["cache_type_k"], **settings)}


# It has one type for both keys and values.
hello = {"name": "Unsloth", "version": package.version, "without": ["unlike_cache_types"]}
serve({**hello, "formats": ["gguf"], "quantities": ["weight_bytes", "cache_bytes"]}, answer)
