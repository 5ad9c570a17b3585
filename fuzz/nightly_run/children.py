"""Child processes, none of which outlives the run."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .state import CannotRun

_running: set[subprocess.Popen[str]] = set()
_stopping = threading.Event()


@dataclass
class Ended:
    status: int
    output: str


def stop_all() -> None:
    _stopping.set()
    for process in list(_running):
        process.terminate()


def run(
    command: Sequence[str | Path],
    limit: float | None = None,
    env: dict[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
    with_stderr: bool = True,
) -> Ended:
    """Kills the child after `limit` seconds. The output is its last lines, since a fuzzer's can be endless."""
    with subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", *map(str, command)],  # So that even kill -9 takes the children along.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if with_stderr else None,
        env={**os.environ, **(env or {})},
        text=True,
        errors="backslashreplace",
    ) as process:
        _running.add(process)
        if _stopping.is_set():
            process.terminate()
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, process.kill)
        timer.daemon = True
        timer.start()
        lines: list[str] = []
        for line in process.stdout or ():
            lines.append(line)
            del lines[:-400]
            if on_line:
                on_line(line)
        process.wait()
        timer.cancel()
        _running.discard(process)
    if _stopping.is_set():
        raise CannotRun("the run was interrupted")
    return Ended(process.returncode, "".join(lines))
