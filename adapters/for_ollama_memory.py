"""What `ollama serve` logs of the host as it starts: for_ollama_memory.py OLLAMA"""

import os
import re
import subprocess
import sys
import tempfile

from serve import Message, serve

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def answer(request: Message) -> Message:
    name = "available" if request["quantity"] == "host_free_bytes" else "total"
    with tempfile.TemporaryDirectory() as home:
        # It logs the host only where it finds no GPU. Its scheduler reads the host with the same function.
        own = {"HOME": home, "OLLAMA_MODELS": home, "OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1"}
        variables = os.environ | own | {"OLLAMA_LLM_LIBRARY": "cpu"}
        server = subprocess.Popen([sys.argv[1], "serve"], env=variables, stderr=subprocess.PIPE, text=True)
        try:
            for line in server.stderr or ():
                if logged := re.search(rf'inference compute" id=cpu .* {name}="([\d.]+) (\w+)"', line):
                    return {"bytes": round(float(logged[1]) * UNITS[logged[2]])}
        finally:
            server.kill()
            server.wait()
    return {"error": "it logged no figure"}


if __name__ == "__main__":
    serve({"name": "ollama", "quantities": ["host_free_bytes"]}, answer, ())
