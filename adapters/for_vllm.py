"""vLLM itself, on torch's meta device: the cache of a launch on the kind of GPU that is named on the command line."""

import sys
from importlib.metadata import version
from pathlib import Path

from serve import Message, serve

sys.path.append(str(Path(__file__).parent / "vllm"))
import stand_ins

stand_ins.stand_in_for(stand_ins.CARDS[sys.argv[1]])
import meta_launch  # noqa: E402  # vLLM looks at the GPU as it is imported.

SETTINGS = ("context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v")


def answer(request: Message) -> Message:
    flags = ["--max-model-len", request["context"] // request["parallel"], "--kv-cache-dtype", request["cache_type_k"]]
    flags += ["--max-num-batched-tokens", request["ubatch_size"]]
    ruling = meta_launch.judge(request["path"], [str(word) for word in flags], 2**45)
    if not ruling["starts"]:
        return {"refused": ruling["why"]}
    return {"bytes": ruling["bytes_per_request"][0] * request["parallel"]}


claims = {"formats": ["safetensors"], "quantities": ["cache_bytes"], "settings": SETTINGS}
serve({"name": "vLLM", "version": version("vllm"), **claims}, answer, refusals=())
