"""As vLLM repacks quantised weights, it reads a few values back that a virtual GPU does not have.

The host knew the widths by which it repeats scales, and a scale that a checkpoint stores is above zero.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def list_in(value: Any) -> Sequence[int]:
    return value if isinstance(value, (list, tuple)) else getattr(value, "loadproof_list", [])


class KnownValues(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        name = getattr(function, "__name__", "")
        if name == "repeat_interleave" and len(arguments) > 1 and (counts := list_in(arguments[1])):
            if len(counts) == 1:
                return function(arguments[0], counts[0], *arguments[2:], **keywords)
            keywords = {"output_size": sum(counts), **keywords}
        result = function(*arguments, **keywords)
        if name in ("tensor", "new_tensor", "to") and (lists := [it for it in map(list_in, arguments) if it]):
            result.loadproof_list = lists[0]
        if name in ("gt", "__gt__") and isinstance(arguments[1], float) and result.is_cuda and result.dim() == 0:
            return torch.tensor(arguments[1] <= 0, device="cpu")
        return result


def know_them_in(loader: Any) -> None:
    repack = loader.process_weights_after_loading

    @functools.wraps(repack)
    def repack_with_known_values(*arguments: Any, **keywords: Any) -> Any:
        with KnownValues():
            return repack(*arguments, **keywords)

    loader.process_weights_after_loading = repack_with_known_values
