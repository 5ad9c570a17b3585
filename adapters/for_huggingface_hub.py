"""huggingface_hub's get_local_safetensors_metadata."""

import huggingface_hub
from claims import FALLBACK
from serve import Message, serve


def answer(request: Message) -> Message:
    files = huggingface_hub.get_local_safetensors_metadata(request["path"]).files_metadata.values()
    offsets = [tensor.data_offsets for file in files for tensor in file.tensors.values()]
    return {"bytes": sum(end - start for start, end in offsets)}


hello = {"name": "huggingface_hub", "version": huggingface_hub.__version__, "without": [*FALLBACK, "*_is_a_fifo"]}
serve({**hello, "formats": ["safetensors"], "quantities": ["tensor_bytes"]}, answer)
