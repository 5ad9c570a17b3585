"""Moves a fork onto the virtual machine that the program has started its bridge on."""

import contextlib
import ctypes
import os
import socket
from pathlib import Path

FOLDER = "LOADPROOF_VIRTUAL_HOST"


def open_again_what_it_holds() -> None:
    """A file that was opened before the check would still be the real machine's."""
    for link in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):
            if (path := str(link.readlink())).startswith(
                ("/proc/meminfo", "/sys/fs/cgroup", "/sys/devices/system/node")
            ):
                os.dup2(os.open(path if Path(path).exists() else os.devnull, os.O_RDONLY), int(link.name))


def move_onto_the_machine(variables: dict[str, str]) -> None:
    """Only a child returns. This process stays behind, to answer what the child asks of its machine."""
    os.environ.clear()
    os.environ.update(variables)
    preloaded = [Path(each) for each in variables["LD_PRELOAD"].split(":")]
    ours = preloaded[0].parent
    host = ctypes.CDLL(str(ours / "libloadproof_host.so"))
    answering, asking = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if child := os.fork():
        asking.close()
        host.loadproof_serve_host(os.fsencode(variables[FOLDER]), answering.fileno(), child)
        os._exit(os.waitpid(child, 0)[1] != 0)
    answering.close()
    host.loadproof_join_host(asking.fileno())
    asking.close()
    open_again_what_it_holds()
    # A library that is loaded already is the one that the function gets by that name.
    for library in preloaded:
        if library.parent == ours and library.name.startswith(("libcuda", "libnvidia-ml")):
            ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
