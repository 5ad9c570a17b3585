"""As vLLM repacks weights, it puts a list of widths on the GPU, and repeats scales by them.

A virtual GPU cannot add those up. So torch is told their sum, which the host knew.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class RepeatsOfKnownSize(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if function in (torch.repeat_interleave, torch.Tensor.repeat_interleave) and len(arguments) > 1:
            counts = getattr(arguments[1], "loadproof_list", [])
            if len(counts) > 1:
                keywords = {"output_size": sum(counts), **keywords}
        result = function(*arguments, **keywords)
        if function is torch.tensor and arguments and isinstance(arguments[0], (list, tuple)):
            result.loadproof_list = arguments[0]
        return result


def know_them_in(loader: Any) -> None:
    repack = loader.process_weights_after_loading

    @functools.wraps(repack)
    def repack_with_known_sizes(*arguments: Any, **keywords: Any) -> Any:
        with RepeatsOfKnownSize():
            return repack(*arguments, **keywords)

    loader.process_weights_after_loading = repack_with_known_sizes
