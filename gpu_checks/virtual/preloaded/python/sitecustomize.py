"""Every Python of a rehearsal runs this as it starts. It changes nothing until torch or an engine is imported."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import os
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType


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


class Watcher:
    """It finds no module itself, and only learns which are asked for."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in ("torch", "triton"):
            move_home()
        if name == "freetoken":
            os.environ["LOADPROOF_SHARED_MAPPINGS_HOLD_WEIGHTS"] = "1"
        if name != "transformers.modeling_utils" or not (spec := importlib.machinery.PathFinder.find_spec(name, path)):
            return None
        spec.loader = TransformersLoader(name, str(spec.origin))
        return spec


class TransformersLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        import loadproof_integers

        loadproof_integers.start_with_a_model_of(module.PreTrainedModel)


def run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, Watcher())
run_the_one_that_this_hides()
