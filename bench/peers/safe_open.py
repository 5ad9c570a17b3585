"""The peer for safetensors: opens each file that the index names, which parses and checks its header."""

import json
import sys
from pathlib import Path

from safetensors import safe_open

folder = Path(sys.argv[1])
tensors = 0
for name in set(json.loads((folder / "model.safetensors.index.json").read_bytes())["weight_map"].values()):
    with safe_open(folder / name, framework="numpy") as shard:
        tensors += len(shard.keys())
print(tensors)
