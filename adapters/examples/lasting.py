"""A lasting adapter, with serve.py on its path: loadproof check --lasting -- python3 lasting.py"""

import json
import os
import subprocess

from serve import Message, serve


def answer(request: Message) -> Message:
    # Here your engine's own function goes.
    command = [os.environ.get("LOADPROOF", "loadproof"), "estimate", "--json", request["path"]]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return {"bytes": report[request["quantity"]]} if report["ok"] else {"refused": report["refusal"]["message"]}


serve({"name": "example", "formats": ["safetensors", "gguf"], "quantities": ["weight_bytes", "tensor_bytes"]}, answer)
