"""The state folder. Every change to it is one rename or unlink, so a kill at any moment loses nothing."""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

VERSION = 1
SCRATCH_PREFIX = "loadproof-"


class CannotRun(Exception):
    pass


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        marker = self.folder / "state.json"
        summary = self.folder / "summary.json"
        is_of_check = summary.is_file() and b'"loadproof_state"' in summary.read_bytes()
        is_ours = is_of_check or (marker.exists() and marker.stat().st_size > 0)
        if not is_ours and any(path.name not in ("lost+found", marker.name) for path in self.folder.iterdir()):
            raise CannotRun(f"{folder} holds other files; name a new or empty folder, or an earlier run's")

        # The kernel drops the lock when this process ends, however it ends.
        self._marker = marker.open("a+")
        try:
            fcntl.flock(self._marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotRun(f"another run is using {folder}") from None
        self._check_version(marker)

        self.findings = self._subfolder("findings")
        self._work = self._subfolder("work")
        self.clean_up()

    def _check_version(self, marker: Path) -> None:
        if marker.stat().st_size == 0:
            print(json.dumps({"nightly_state": VERSION}), file=self._marker, flush=True)
        try:
            version = json.loads(marker.read_bytes())["nightly_state"]
        except (ValueError, KeyError, TypeError):
            raise CannotRun(f"{marker} is not a nightly run's") from None
        if version != VERSION:
            raise CannotRun(f"{marker} is version {version}, and this loadproof reads version {VERSION}")

    def _subfolder(self, *steps: str) -> Path:
        path = self.folder.joinpath(*steps)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def finding_folders(self) -> list[Path]:
        """A hidden one is a draft that a killed `check` did not finish."""
        return sorted(path for path in self.findings.iterdir() if path.is_dir() and not path.name.startswith("."))

    def corpus(self, target: str) -> Path:
        return self._subfolder("corpus", target)

    def inbox(self, target: str) -> Path:
        """libFuzzer writes its artifacts here, and each stays until its finding is saved."""
        return self._subfolder("inbox", target)

    def scratch(self) -> Path:
        path = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=self._work))
        path.chmod(self._work.stat().st_mode)
        return path

    def write(self, path: Path, content: bytes, durable: bool = True) -> None:
        draft = self.scratch() / "draft"
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
        draft.parent.rmdir()

    def add_inputs(self, target: str, files: Iterable[Path]) -> set[Path]:
        """Names each by its SHA-1, as libFuzzer does, and gives where they now are."""
        kept = set()
        for file in files:
            content = file.read_bytes()
            path = self.corpus(target) / hashlib.sha1(content).hexdigest()
            if not path.exists() or path.stat().st_size != len(content):
                self.write(path, content, durable=False)
            kept.add(path)
        return kept

    def clean_up(self) -> None:
        for path in self._work.glob(SCRATCH_PREFIX + "*"):
            shutil.rmtree(path, ignore_errors=True)
