"""loadproof's own reading of a machine, as an adapter: own_reading.py LOADPROOF"""

import json
import subprocess
import sys

QUANTITIES = ["host_free_bytes", "host_total_bytes", "device_free_bytes", "device_total_bytes"]

print(json.dumps({"loadproof_adapter": 1, "quantities": QUANTITIES}), flush=True)
for request in map(json.loads, sys.stdin):
    machine = json.loads(subprocess.check_output([sys.argv[1], "machine", "--json"]))["machine"]
    part, _, figure = request["quantity"].partition("_")
    figures = [machine["host"]] if part == "host" else machine["devices"]
    print(json.dumps({"id": request["id"], "bytes": figures[0][figure] if figures else 0}), flush=True)
