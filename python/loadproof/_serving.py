"""Lets a function of this process answer the program. It runs in forks, so a crash or a hang is only a finding."""

import contextlib
import inspect
import json
import operator
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from loadproof._program import PROGRAM, Json, report_in

Estimator = Callable[..., object]
SETTINGS = (
    "context",
    "parallel",
    "ubatch_size",
    "cache_type_k",
    "cache_type_v",
    "spec_type",
    "device_memory",
    "layout",
)


@dataclass
class Subject:
    function: Estimator
    format: str
    quantity: str
    refusals: tuple[type[BaseException], ...]

    def __post_init__(self) -> None:
        parameters = list(inspect.signature(self.function).parameters.values())
        if not parameters:
            raise TypeError("the estimator must take the model's path")
        first, *others = parameters
        self.takes_a_path = "Path" in str(first.annotation) and "str" not in str(first.annotation)
        self.settings = [each.name for each in others if each.name in SETTINGS]
        needed = {"cache_bytes": ["context"], "device_bytes": ["context"], "fits": ["context", "device_memory"]}
        if missing := [name for name in needed.get(self.quantity, []) if name not in self.settings]:
            raise TypeError(f"an estimator of {self.quantity} must have a parameter named {missing[0]}")

    def hello(self) -> Json:
        name = getattr(self.function, "__name__", "estimator")
        settings = [each for each in self.settings if each not in ("device_memory", "layout")]
        return {
            "loadproof_adapter": 1,
            "name": name,
            "formats": [self.format],
            "quantities": [self.quantity],
            "settings": settings,
        }

    def reply_to(self, request: Json) -> Json:
        path = Path(request["path"]) if self.takes_a_path else request["path"]
        try:
            count = self.function(path, **{name: request[name] for name in self.settings if name in request})
        except self.refusals as error:
            return {"refused": f"{type(error).__name__}: {error}"}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        if count is None:
            return {"refused": "it returned None"}
        try:
            return {"bytes": round(count) if isinstance(count, float) else int(operator.index(count))}  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return {"error": f"it returned {count!r}, which is no count"}


def serve_in_this_fork(subject: Subject, pipes: list[int]) -> NoReturn:
    try:
        os.dup2(pipes[2], 1)
        os.dup2(pipes[2], 2)
        sys.stdout = sys.stderr = os.fdopen(pipes[2], "w", buffering=1)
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
        _, pipes, _, _ = socket.recv_fds(bridge, 16, 3)
        if len(pipes) != 3:
            bridge.close()
            return
        if (fork := os.fork()) == 0:
            serve_in_this_fork(self.subject, pipes)
        for pipe in pipes:
            os.close(pipe)
        self.by_bridge[bridge] = fork

    def stop(self, bridge: socket.socket) -> None:
        fork = self.by_bridge.pop(bridge)
        os.kill(fork, signal.SIGKILL)
        os.waitpid(fork, 0)
        bridge.close()

    def attend(self) -> None:
        for ready in select.select([self.listener, *self.by_bridge], [], [], 0.02)[0]:
            self.start() if ready is self.listener else self.stop(ready)
        for bridge, fork in list(self.by_bridge.items()):
            ended, status = os.waitpid(fork, os.WNOHANG)
            if ended:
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
            program = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        try:
            while program.poll() is None:
                forks.attend()
        finally:
            program.terminate()
            for each in list(forks.by_bridge):
                forks.stop(each)
            program.wait()
        return report_in(output.read_bytes(), errors.read_bytes())
