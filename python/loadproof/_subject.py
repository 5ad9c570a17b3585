"""A plain function as an estimator: what it can be asked, and what its results and exceptions mean."""

import inspect
import operator
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from loadproof._program import Json

Estimator = Callable[..., object]

CACHE_SETTINGS = (
    *("context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v", "spec_type"),
    *("kv_unified", "swa_full", "flash_attn"),
)
# Python keeps the word `with` for itself.
LAUNCH_SETTINGS = (*CACHE_SETTINGS, "gpu_layers", "n_cpu_moe", "with_")
SETTINGS_BY_QUANTITY = {
    "cache_bytes": CACHE_SETTINGS,
    "device_bytes": LAUNCH_SETTINGS,
    "fits": (*LAUNCH_SETTINGS, "device_memory"),
}
MACHINE_QUANTITIES = ("host_free_bytes", "host_total_bytes", "device_free_bytes", "device_total_bytes")
NEEDED_SETTINGS = ("context", "device_memory")

# No rounding of a count of bytes gives so little, but the size of a small model in MiB or GB does.
LEAST_FRACTION = 0.01


def reply_for(count: object) -> Json:
    if count is None:
        return {"refused": "it returned None"}
    if isinstance(count, float) and 0 < count < LEAST_FRACTION:
        return {"error": f"it returned {count:.3g}, and must return bytes, not a larger unit"}
    try:
        return {"bytes": round(count) if isinstance(count, float) else int(operator.index(count))}  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return {"error": f"it returned {count!r}, which is no count"}


def described(error: BaseException) -> str:
    """With the last line of the estimator's own file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def wanted_a_path(error: BaseException, path: object) -> bool:
    if isinstance(error, AttributeError):
        return error.obj is path and hasattr(Path, error.name or "")
    return isinstance(error, TypeError) and "for /: 'str' and 'str'" in str(error)


@dataclass
class Subject:
    function: Estimator
    formats: list[str]
    quantity: str
    refusals: tuple[type[BaseException], ...]

    def __post_init__(self) -> None:
        signature = inspect.signature(self.function)
        if self.quantity in MACHINE_QUANTITIES:
            return self.must_take_nothing(signature)
        if not signature.parameters:
            raise TypeError("the estimator must take the model's path")
        first, *others = signature.parameters.values()
        self.takes_a_path = "Path" in str(first.annotation) and "str" not in str(first.annotation)
        offered = ("layout", *SETTINGS_BY_QUANTITY.get(self.quantity, ()))
        self.settings = [each.name for each in others if each.name in offered]
        if missing := [name for name in NEEDED_SETTINGS if name in offered and name not in self.settings]:
            raise TypeError(f"an estimator of {self.quantity} must have a parameter named {missing[0]}")
        try:
            signature.bind("path", **dict.fromkeys(self.settings))
        except TypeError as error:
            given = f"for quantity={self.quantity!r}, an estimator gets a path and any of {', '.join(offered)}"
            raise TypeError(f"{error}: {given}") from None
        return None

    def must_take_nothing(self, signature: inspect.Signature) -> None:
        self.takes_a_path, self.settings = False, []
        try:
            signature.bind()
        except TypeError as error:
            raise TypeError(f"{error}: a reader of {self.quantity} gets no argument") from None

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "")
        return name if name.isidentifier() else "estimator"

    def hello(self) -> Json:
        return {
            "loadproof_adapter": 1,
            "name": self.name,
            "formats": self.formats,
            "quantities": [self.quantity],
            "settings": [each.rstrip("_") for each in self.settings if each in LAUNCH_SETTINGS],
        }

    def reply_to(self, request: Json) -> Json:
        path = Path(request["path"]) if self.takes_a_path else request.get("path")
        caught: tuple[type[BaseException], ...] = (*self.refusals, Exception)
        told = {name: request[name.rstrip("_")] for name in self.settings if name.rstrip("_") in request}
        try:
            count = self.function() if path is None else self.function(path, **told)
        except caught as error:
            if isinstance(path, str) and wanted_a_path(error, path):
                return {"error": f"it gets a str, unless its first parameter is annotated as Path: {described(error)}"}
            return {"refused" if isinstance(error, self.refusals) else "error": described(error)}
        return reply_for(count)
