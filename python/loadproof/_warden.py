"""A fork that takes all its descendants with it, daemons too, however it or its parent ends."""

import contextlib
import ctypes
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
AWAITED = {signal.SIGTERM, signal.SIGCHLD}
prctl = ctypes.CDLL(None).prctl


def end_with_the_parent() -> None:
    prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))


def kill_children() -> list[int]:
    """Gives those that it could kill."""
    killed = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{os.getpid()}\n".encode() in (folder / "status").read_bytes():
                os.kill(int(folder.name), signal.SIGKILL)
                killed.append(int(folder.name))
    return killed


def end_orphans() -> None:
    """Each one that dies leaves its children to this process, so it goes on until there are none."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # It raises where there is no child, which spares the search.
        while killed := kill_children():
            for child in killed:
                os.waitpid(child, 0)


def ends_well(worker: int) -> bool:
    """Waits for the worker, and kills it if this process is told to end."""
    while signal.sigwait(AWAITED) == signal.SIGCHLD:
        ended, status = os.waitpid(worker, os.WNOHANG)
        if ended:
            return status == 0
    os.kill(worker, signal.SIGKILL)
    os.waitpid(worker, 0)
    return False


def start(work: Callable[[], NoReturn], pipes: list[int]) -> int:
    """Gives the warden, whose child does the work and alone holds the pipes."""
    parent = os.getpid()
    # A signal that came before the warden waited for it would go to the caller's own handler.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    if warden := os.fork():
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return warden
    ended_well = False
    try:
        os.setpgid(0, 0)
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        end_with_the_parent()
        if (worker := os.fork()) == 0:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            work()
        for pipe in pipes:
            os.close(pipe)
        ended_well = os.getppid() == parent and ends_well(worker)
        end_orphans()
    finally:
        os._exit(0 if ended_well else 1)


def end(warden: int) -> int:
    """Gives its wait status."""
    os.kill(warden, signal.SIGTERM)
    return os.waitpid(warden, 0)[1]
