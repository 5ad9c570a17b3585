"""Every Python of a rehearsal runs this as it starts. It changes nothing until torch or an engine is imported."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.machinery
import importlib.util
import os
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, cast


def move_home() -> None:
    """Compilers keep their caches in the home's hidden folders, and the timings that they make here are wrong."""
    home, ours = Path.home(), Path(os.environ["LOADPROOF_REHEARSAL_HOME"])
    if home == ours:
        return
    for entry in home.glob("[!.]*"):
        with contextlib.suppress(FileExistsError):
            (ours / entry.name).symlink_to(entry)
    os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache", "huggingface")))
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    os.environ.update(HOME=str(ours), XDG_CACHE_HOME=str(ours / ".cache"))
    # With no compiler, vLLM does without FlashInfer. With one, this saves it from asking NVIDIA's server for kernels.
    if shutil.which("nvcc") and shutil.which("ninja"):
        os.environ.setdefault("VLLM_HAS_FLASHINFER_CUBIN", "1")


def compute_integers_on_the_host(modeling_utils: Any) -> None:
    import loadproof_integers

    loadproof_integers.start_with_a_model_of(modeling_utils.PreTrainedModel)


def know_what_repacking_reads(loader: Any) -> None:
    import loadproof_repacking

    loadproof_repacking.know_them_in(loader)


def choose_devices_by_our_runtime(runtime: Any) -> None:
    """cuda-python has a runtime linked in statically. Engines use it only to choose a GPU, and then call the driver."""
    ours, error = ctypes.CDLL(None), runtime.cudaError_t

    def integer_from(call: Any) -> tuple[Any, int]:
        answer = ctypes.c_int()
        return error(call(ctypes.byref(answer))), answer.value

    runtime.cudaSetDevice = lambda device: (error(ours.cudaSetDevice(int(device))),)
    runtime.cudaGetDevice = lambda: integer_from(ours.cudaGetDevice)
    runtime.cudaGetDeviceCount = lambda: integer_from(ours.cudaGetDeviceCount)


ONCE_LOADED = {
    "transformers.modeling_utils": compute_integers_on_the_host,
    "vllm.model_executor.model_loader.utils": know_what_repacking_reads,
    "cuda.bindings.runtime": choose_devices_by_our_runtime,
}


class Watcher:
    """It learns which modules are asked for, and leaves their finding and loading to Python."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in ("torch", "triton"):
            move_home()
        if name == "freetoken":
            os.environ["LOADPROOF_SHARED_MAPPINGS_HOLD_WEIGHTS"] = "1"
            # It builds all of ggml's kernels, into our caches, and none of them will run.
            os.environ["NVCC_APPEND_FLAGS"] = os.environ.get("NVCC_APPEND_FLAGS", "") + " -fdevice-syntax-only"
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in ONCE_LOADED else None
        if not spec or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_and_change(module: ModuleType) -> None:
            load(module)
            ONCE_LOADED[name](module)

        spec.loader.exec_module = load_and_change
        return cast(importlib.machinery.ModuleSpec, spec)


def run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, Watcher())
run_the_one_that_this_hides()
