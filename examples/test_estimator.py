"""An estimator of a checkpoint's weights, and the test that keeps it right. Run it with pytest."""

import json
from collections.abc import Callable
from pathlib import Path


def weight_bytes(folder: Path) -> int:
    index = json.loads((folder / "model.safetensors.index.json").read_bytes())
    shards = {folder / name for name in index["weight_map"].values()}
    return sum(shard.stat().st_size for shard in shards)


def test_weight_bytes(loadproof_check: Callable[..., object]) -> None:
    # It claims only healthy checkpoints that have an index.
    loadproof_check(
        weight_bytes, profile="stat-only", only="exact", without=["no_index", "no_weight_map", "hub_cache", "pipeline"]
    )
