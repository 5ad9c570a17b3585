"""The hardware that `llmfit system` finds."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from serve import Message, serve

FIELDS = {"host_free_bytes": "available_ram_gb", "device_total_bytes": "gpu_vram_gb"}


def answer(request: Message) -> Message:
    words = [str(Path(sys.executable).with_name("llmfit")), "--no-dashboard", "--json", "system"]
    gibibytes = json.loads(subprocess.check_output(words))["system"][FIELDS[request["quantity"]]]
    return {"bytes": round((gibibytes or 0) * 2**30)}


# It pools all the cards that it can use, and that is not what device 0 has.
serve({"name": "llmfit", "version": version("llmfit"), "quantities": list(FIELDS), "without": ["two_cards"]}, answer)
