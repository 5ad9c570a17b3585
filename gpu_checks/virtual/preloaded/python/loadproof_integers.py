"""transformers decides on the GPU when to stop, and a virtual GPU computes nothing.

So each small tensor of integers or booleans gets a copy on the host, and what is done to the one is done to the other.
The GPU still sees every operation, and takes the same memory.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

LARGEST_COPY = 32 << 20
# These count on the host, and compile, which a dispatch mode would prevent.
ENGINES = ("vllm", "sglang", "freetoken")

copies: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
of_this_thread = threading.local()


def is_on_a_gpu(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.is_cuda)


def has_a_copy(value: Any) -> bool:
    if not is_on_a_gpu(value) or value.is_floating_point() or value.is_complex() or value.layout != torch.strided:
        return False
    return bool(value.untyped_storage().nbytes() <= LARGEST_COPY)


def made_up_like(tensor: Any) -> Any:
    """Scores whose best lies well inside a vocabulary, where no token ends a text."""
    if not tensor.is_floating_point() or tensor.dim() == 0:
        return torch.zeros((), dtype=tensor.dtype, device="cpu").expand(tensor.shape)
    distances = (torch.arange(tensor.shape[-1], device="cpu") - tensor.shape[-1] * 3 // 8).abs()
    return (0.5**distances).to(tensor.dtype).expand(tensor.shape)


def on_the_host(value: Any) -> Any:
    if isinstance(value, torch.device):
        return torch.device("cpu")
    if not has_a_copy(value):
        return made_up_like(value) if is_on_a_gpu(value) else value
    storage = value.untyped_storage()
    if storage not in copies:
        copies[storage] = torch.zeros(storage.nbytes(), dtype=torch.uint8, device="cpu").untyped_storage()
    view = torch.empty(0, dtype=value.dtype, device="cpu")
    return view.set_(copies[storage], value.storage_offset(), value.shape, value.stride())


def computed(operation: Any, arguments: Any, keywords: Any) -> Any:
    return operation(*tree_map(on_the_host, arguments), **tree_map(on_the_host, keywords))


def uploaded(value: Any, device: Any) -> Any:
    tensor = torch.empty_like(value, device=device)
    if has_a_copy(tensor):
        on_the_host(tensor).copy_(value)
    return tensor


def positions_in(index: Any) -> list[Any]:
    """The size of what a mask selects depends on its values."""
    if not has_a_copy(index) or index.dtype != torch.bool:
        return [index]
    return list(uploaded(on_the_host(index).nonzero(), index.device).unbind(1))


class IntegersOnTheHost(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(self, operation: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        inputs = [each for each in tree_leaves((arguments, keywords)) if is_on_a_gpu(each)]
        if operation is torch.ops.aten.index.Tensor:
            arguments = (arguments[0], [each for index in arguments[1] for each in positions_in(index)])
        elif inputs and torch.Tag.data_dependent_output in operation.tags:
            return computed(operation, arguments, keywords)
        elif inputs and torch.Tag.dynamic_output_shape in operation.tags:
            return tree_map(lambda each: uploaded(each, inputs[0].device), computed(operation, arguments, keywords))

        result = operation(*arguments, **keywords)
        outputs = [each for each in tree_leaves(result) if isinstance(each, torch.Tensor)]
        is_read_back = any(map(has_a_copy, inputs)) and not any(map(is_on_a_gpu, outputs))
        if not outputs or operation.is_view or not (is_read_back or any(map(has_a_copy, outputs))):
            return result
        # Some operations exist only for a GPU. What they give stays zero.
        with contextlib.suppress(RuntimeError):
            values = [each for each in tree_leaves(computed(operation, arguments, keywords)) if torch.is_tensor(each)]
            for output, value in zip(outputs, values):  # noqa: B905, since this runs in the user's Python.
                if has_a_copy(output) or not output.is_cuda:
                    on_the_host(output).copy_(value)
        return result


def start() -> None:
    if not hasattr(of_this_thread, "mode") and not any(engine in sys.modules for engine in ENGINES):
        of_this_thread.mode = IntegersOnTheHost().__enter__()


def start_with_a_model_of(model_class: Any) -> None:
    """Once a model is loaded, since its inputs are made next. One may also be built, or run in another thread."""
    from transformers import GenerationMixin

    def then_start(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            start()
            return result

        return wrapper

    for name in ("from_pretrained", "_from_config"):
        setattr(model_class, name, classmethod(then_start(getattr(model_class, name).__func__)))
    generate = GenerationMixin.generate

    @functools.wraps(generate)
    def start_and_generate(*arguments: Any, **keywords: Any) -> Any:
        start()
        return generate(*arguments, **keywords)

    GenerationMixin.generate = start_and_generate
