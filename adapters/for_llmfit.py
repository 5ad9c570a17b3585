"""llmfit's plan. It reads no model, and knows one by its name: so use `--models published`."""

import json
import struct
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from serve import Message, serve

PROGRAM = Path(sys.executable).with_name("llmfit")


def name_in(path: str) -> str:
    with Path(path).open("rb") as file:
        value = file.read(2**16).partition(b"general.source.huggingface.repository")[2]
    (length,) = struct.unpack_from("<4xQ", value)
    return value[12 : 12 + length].decode()


def answer(request: Message) -> Message:
    name = name_in(request["path"])
    words = [str(PROGRAM), "--no-dashboard", "plan", name, f"--context={request['context']}", "--json"]
    plan = json.loads(subprocess.check_output(words))
    (cache,) = (each for each in plan["kv_alternatives"] if each["kv_quant"] == "fp16")
    return {"bytes": round(cache["kv_cache_gb"] * 2**30)}


# It does not claim llama.cpp's padding.
hello = {"name": "llmfit", "version": version("llmfit"), "without": ["padded_context"], "settings": []}
serve({**hello, "formats": ["gguf"], "quantities": ["cache_bytes"]}, answer)
