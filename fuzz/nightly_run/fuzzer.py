"""One fuzz target under libFuzzer."""

import re
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import children
from .results import TargetResult
from .state import State

MEMORY_MIB = 1024
STATUS_LINE = re.compile(r"#(\d+)\s+\w+\s+cov: (\d+)|stat::number_of_executed_units: (\d+)")


@dataclass
class Fuzzer:
    binary: Path
    state: State
    result: TargetResult
    dictionary: Path
    longest_input: int
    input_timeout: int
    last_failure_log: str = ""  # The only evidence of a failure that does not happen again.
    inbox_lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def name(self) -> str:
        return self.result.name

    @property
    def command(self) -> list[str]:
        limits = [f"-timeout={self.input_timeout}", f"-rss_limit_mb={2 * MEMORY_MIB}", f"-malloc_limit_mb={MEMORY_MIB}"]
        return [str(self.binary), f"--target={self.name}", *limits]

    def _on_the_corpus(self, *arguments: str | Path) -> list[str | Path]:
        return [
            *self.command,
            f"-artifact_prefix={self.state.inbox(self.name)}/",
            *arguments,
            self.state.corpus(self.name),
        ]

    def try_input(self, path: Path, in_haste: bool = False) -> children.Ended:
        options = f"symbolize={int(not in_haste)}:print_stacktrace=1"
        limit = 3 * self.input_timeout + 30
        flags = ["-timeout=1"] if in_haste else []
        return children.run([*self.command, *flags, path], limit, {"ASAN_OPTIONS": options, "UBSAN_OPTIONS": options})

    def fuzz(self, seconds: int, seed: int) -> bool:
        """Stops early at a failure, which leaves an artifact in the inbox. True if it ran its time."""
        start, executions = time.monotonic(), 0

        def watch(line: str) -> None:
            nonlocal executions
            if not (match := STATUS_LINE.match(line)):
                return
            executions = int(match[1] or match[3])
            if int(match[2] or 0) > self.result.edges:
                self.result.edges = int(match[2])
                self.result.coverage.append((round(self.result.seconds + time.monotonic() - start, 2), int(match[2])))

        flags = [f"-max_total_time={seconds}", f"-seed={seed % 2**31 + 1}", f"-max_len={self.longest_input}"]
        flags += [
            f"-dict={self.dictionary}",
            "-print_final_stats=1",
            "-print_funcs=0",
            "-entropic_scale_per_exec_time=1",
        ]
        try:
            ended = children.run(self._on_the_corpus(*flags), 2 * seconds + 600, on_line=watch)
            if ended.status != 0:
                self.last_failure_log = ended.output
            return ended.status == 0
        finally:
            self.result.executions += executions
            self.result.seconds = round(self.result.seconds + time.monotonic() - start, 2)

    def merge(self, into: Path, *flags: str) -> bool:
        """Adds to `into` the corpus's inputs that reach something that it does not."""
        control = f"-merge_control_file={self.state.scratch() / 'control'}"
        return children.run(self._on_the_corpus("-merge=1", control, *flags, into), 3600).status == 0

    def prune(self) -> bool:
        """Removes only what the rest of the corpus covers, so stopping halfway loses nothing."""
        needed = self.state.scratch()
        if not self.merge(needed) or not (kept := self.state.add_inputs(self.name, needed.iterdir())):
            return False
        for path in set(self.state.corpus(self.name).iterdir()) - kept:
            path.unlink()
        self.result.corpus_files = len(kept)
        return True
