"""gguf-parser: for_gguf_parser.py PROGRAM"""

import json
import subprocess
import sys

from serve import Message, serve

FLAGS = {"context": "ctx-size", "parallel": "parallel-size", "ubatch_size": "ubatch-size"}
FLAGS |= {"cache_type_k": "cache-type-k", "cache_type_v": "cache-type-v", "path": "path"}


def answer(request: Message) -> Message:
    words = [f"--{flag}={request[field]}" for field, flag in FLAGS.items()]
    output = subprocess.check_output([sys.argv[1], *words, "--flash-attention", "--json"])
    return {"bytes": json.loads(output)["estimate"]["items"][0]["vrams"][0]["nonuma"]}


# These types are newer than it is.
version = subprocess.check_output([sys.argv[1], "--version"], text=True).split()[-1]
hello = {"name": "gguf-parser", "version": version, "without": ["ggml_MXFP4", "f32_or_bf16_cache"]}
serve({**hello, "formats": ["gguf"], "quantities": ["device_bytes"]}, answer)
