#!/usr/bin/env python3
"""A correct estimator that only stats files: loadproof check --profile stat-only -- ./stat_only.py {}"""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
index = folder / "model.safetensors.index.json"
try:
    document = json.loads(index.read_bytes()) if index.exists() else {}
    names = document["weight_map"].values() if "weight_map" in document else None
    files = set(folder.glob("*.safetensors") if names is None else (folder / name for name in names))
    if not files or not all(file.is_file() for file in files):
        raise ValueError("a shard is missing")
except (OSError, ValueError, TypeError, AttributeError) as error:
    print(error, file=sys.stderr)
    sys.exit(3)
print(sum(file.stat().st_size for file in files))
