"""llmfit's plan. It reads no model, and knows one by its name: so use `--models published`."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from serve import Message, serve

PROGRAM = Path(sys.executable).with_name("llmfit")


def answer(request: Message) -> Message:
    name = json.loads(Path(request["path"], "config.json").read_text())["_name_or_path"]
    words = [PROGRAM, "--no-dashboard", "plan", name, f"--context={request['context']}", "--json"]
    plan = json.loads(subprocess.check_output(words))
    (cache,) = (each for each in plan["kv_alternatives"] if each["kv_quant"] == "fp16")
    return {"bytes": round(cache["kv_cache_gb"] * 2**30)}


# It does not claim llama.cpp's padding.
hello = {"name": "llmfit", "version": version("llmfit"), "without": ["padded_context"], "settings": []}
serve({**hello, "formats": ["safetensors"], "quantities": ["cache_bytes"]}, answer)
