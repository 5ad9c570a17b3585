"""safetensors, the format's reference reader. It is also a judge of our generators."""

import json
from pathlib import Path

import safetensors
from claims import FILE_SETS
from serve import Message, serve


def answer(request: Message) -> Message:
    folder = Path(request["path"])
    index = folder / "model.safetensors.index.json"
    names = json.loads(index.read_bytes()).get("weight_map") if index.exists() else None
    files = {folder / name for name in names.values()} if names else set(folder.glob("*.safetensors"))

    sizes = [(name, len(view["data"])) for file in files for name, view in safetensors.deserialize(file.read_bytes())]
    return {"bytes": sum(size for _, size in sizes), "tensors": dict(sizes)}


# Only `deserialize` tells a tensor's size, and it takes the whole file. A stale tensor has another's name.
without = [*FILE_SETS, "large_file", "stored_experts", "shard_is_a_fifo", "stale_tensor"]
hello = {"name": "safetensors", "version": safetensors.__version__, "without": without}
serve({**hello, "formats": ["safetensors"], "quantities": ["tensor_bytes"]}, answer)
