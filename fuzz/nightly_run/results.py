"""What the fuzzers found. These fields go into summary.json, so their names are a promise."""

import time
from dataclasses import dataclass, field


@dataclass
class Finding:
    target: str
    cause: str
    path: str
    replay: str
    occurrences: int = 1
    is_new: bool = True


@dataclass
class TargetResult:
    name: str
    kind: str
    executions: int = 0
    seconds: float = 0
    edges: int = 0
    corpus_files: int = 0
    coverage: list[tuple[float, int]] = field(default_factory=list)  # Seconds of fuzzing, and the edges by then.


@dataclass
class Fuzzing:
    shard: str
    started: str = field(default_factory=lambda: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
    seconds: float = 0
    seed: int = 0
    replayed_inputs: int = 0
    targets: list[TargetResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)  # Earlier runs' findings that no longer fail.
    problems: list[str] = field(default_factory=list)  # Why the run did not do all that it should.
    is_over: bool = False

    @property
    def gaps(self) -> list[str]:
        return self.problems if self.is_over else [*self.problems, "the run is still going, or was killed"]
