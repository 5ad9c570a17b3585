"""Lets a function of this process answer the program. It runs in forks, so a crash or a hang is only a finding."""

import contextlib
import json
import os
import selectors
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

from loadproof import _warden
from loadproof._machines import FOLDER, move_onto_the_machine
from loadproof._program import PROGRAM, Json, report_in
from loadproof._subject import Subject


def serve_in_this_fork(subject: Subject, pipes: list[int], variables: dict[str, str]) -> NoReturn:
    try:
        os.dup2(pipes[2], 1)
        os.dup2(pipes[2], 2)
        sys.stdout = sys.stderr = os.fdopen(pipes[2], "w", buffering=1)
        if FOLDER in variables:
            move_onto_the_machine(variables)
        replies = os.fdopen(pipes[1], "w")
        print(json.dumps(subject.hello()), file=replies, flush=True)
        for request in map(json.loads, os.fdopen(pipes[0], "rb")):
            print(json.dumps({"id": request["id"], **subject.reply_to(request)}), file=replies, flush=True)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


class Forks:
    """One for each bridge. Whichever of the two ends first takes the other with it."""

    def __init__(self, subject: Subject, listener: socket.socket) -> None:
        self.subject, self.listener = subject, listener
        self.by_bridge: dict[socket.socket, int] = {}

    def start(self) -> None:
        bridge, _ = self.listener.accept()
        _, pipes, _, _ = socket.recv_fds(bridge, len(b"pipes"), 3)
        with bridge.makefile("rb") as lines:
            variables = lines.readline()
        if len(pipes) != 3 or not variables.endswith(b"\n"):
            for pipe in pipes:
                os.close(pipe)
            bridge.close()
            return
        self.by_bridge[bridge] = _warden.start(
            lambda: serve_in_this_fork(self.subject, pipes, json.loads(variables)), pipes
        )
        for pipe in pipes:
            os.close(pipe)

    def stop(self, bridge: socket.socket) -> None:
        _warden.end(self.by_bridge.pop(bridge))
        bridge.close()

    def attend(self) -> None:
        with selectors.PollSelector() as selector:
            for each in (self.listener, *self.by_bridge):
                selector.register(each, selectors.EVENT_READ, each)
            events = selector.select(0.02)
        for ready, _ in events:
            self.start() if ready.data is self.listener else self.stop(ready.data)
        for bridge, fork in list(self.by_bridge.items()):
            if os.waitid(os.P_PID, fork, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                status = _warden.end(fork)
                del self.by_bridge[bridge]
                with bridge, contextlib.suppress(OSError):
                    bridge.sendall(b"0" if status == 0 else b"1")


def run_on(subject: Subject, command: str, words: list[str]) -> Json:
    with tempfile.TemporaryDirectory() as scratch, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{scratch}/socket")
        listener.listen()
        bridge = [sys.executable, "-IS", str(Path(__file__).with_name("_bridge.py")), f"{scratch}/socket"]
        output, errors, forks = Path(scratch, "output"), Path(scratch, "errors"), Forks(subject, listener)
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            line = [str(PROGRAM), command, "--json", "--lasting", *words, "--", *bridge]
            progress = None if os.isatty(2) else stderr  # The program shows it only on a terminal.
            program = subprocess.Popen(
                line, stdin=subprocess.DEVNULL, stdout=stdout, stderr=progress, preexec_fn=_warden.end_with_the_parent
            )
        try:
            while program.poll() is None:
                forks.attend()
        finally:
            program.terminate()
            for each in list(forks.by_bridge):
                forks.stop(each)
            program.wait()
        return report_in(output.read_bytes(), errors.read_bytes())
