"""The most that FreeToken's _host_ram_fits_parallel admits, found by bisection."""

import ast
import bisect
import os
import sys
import tempfile
from importlib.metadata import distribution
from types import ModuleType
from typing import Any

from serve import Message, serve

FREETOKEN = distribution("freetoken")


def lifted(path: str, name: str) -> Any:
    """Each machine gets a new process, and importing the package would start PyTorch in each."""
    source = ast.parse(FREETOKEN.locate_file(path).read_text())
    (function,) = (each for each in source.body if isinstance(each, ast.FunctionDef) and each.name == name)
    names = {"os": os}
    exec(compile(ast.Module([function], []), path, "exec"), names)
    return names[name]


def answer(_request: Message) -> Message:
    fits = lifted("freetoken/moe/expert_banks.py", "_host_ram_fits_parallel")
    loader: Any = sys.modules.setdefault("freetoken.models.loader", ModuleType("loader"))
    loader.iter_weight_files = lambda shard: [shard]
    with tempfile.NamedTemporaryFile() as shard:

        def is_denied(mebibytes: int) -> bool:
            shard.truncate(mebibytes * 2**20)
            return not fits(shard.name)

        # It wants room for the one shard twice: as banks, and as its reader's buffer.
        return {"bytes": 2 * 2**20 * max(bisect.bisect_left(range(2**20), True, key=is_denied) - 1, 0)}


serve({"name": "FreeToken", "version": FREETOKEN.version, "quantities": ["host_free_bytes"]}, answer, ())
