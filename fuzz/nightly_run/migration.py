"""Up to 0.2 a state had inputs in a language of sketches. `loadproof keep` gives the manifest that stands for one."""

from pathlib import Path

from . import children
from .state import CannotRun, State


def turn_sketches_into_manifests(state: State, loadproof: Path) -> None:
    for folder, target in (("sketch", "manifest"), ("disk", "disk")):
        stored = [*state.folder.glob(f"corpus/{folder}/*"), *state.folder.glob(f"inbox/{folder}/*")]
        for path in stored:
            if folder == "disk" and path.read_bytes().startswith(b"{"):
                continue
            scratch = state.scratch()
            ended = children.run([loadproof, "keep", path, "kept", "--into", scratch], 600)
            kept = scratch / "kept" / f"{target}.input"
            if not kept.exists():
                raise CannotRun(f"{path} could not be brought up to date: {ended.output}")
            state.add_inputs(target, [kept])
            path.unlink()
    for emptied in state.folder.glob("*/sketch"):
        emptied.rmdir()
