"""Runs a mutant so that it cannot take the machine with it."""

import contextlib
import mmap
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

SECONDS = 150
# Resident, since the laws reserve terabytes that they never touch: no rlimit tells the two apart.
RESIDENT_BYTES = 3 * 2**30


def members(session: int) -> Iterator[int]:
    for pid in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == session:
                yield pid


def resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    except (FileNotFoundError, ProcessLookupError):
        return 0


def fails_within_bounds(command: Sequence[object], environment: dict[str, str]) -> bool:
    """Too much time or memory is a failure too."""
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=os.environ | environment | {"TMPDIR": folder},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + SECONDS
        try:
            while time.monotonic() < deadline and sum(map(resident_bytes, members(child.pid))) < RESIDENT_BYTES:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return child.wait(timeout=0.2) != 0
            return True
        finally:
            for pid in members(child.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            child.wait()
