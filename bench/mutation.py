#!/usr/bin/env python3
"""Tries the laws, the corpus and the tests on a seeded sample of universalmutator's mutants of src/."""

import argparse
import contextlib
import io
import os
import random
import re
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from common import ROOT, measure_build, publish, run_in_venv, table

ROOMS = ("core", "io", "formats", "checkpoint", "cache", "estimate", "machine", "plan", "load")
COMPILE = ["clang++-19", "-std=c++23", "-w", "-fPIC", "-D_GLIBCXX_ASSERTIONS", "-DFMT_SHARED", f"-I{ROOT}/src"]
COMPILE += ["-DSIMDJSON_THREADS_ENABLED=1", "-ferror-limit=1", "-fpch-instantiate-templates"]
CLI_TESTS = [
    ROOT / f"tests/cli/test_{name}.py"
    for name in ("estimate_gguf", "estimate_safetensors", "stored_experts", "cache", "plan", "limits")
]


@dataclass
class Mutant:
    path: Path
    line: int
    text: str

    def source(self) -> str:
        lines = self.path.read_text().splitlines(keepends=True)
        return "".join([*lines[: self.line - 1], self.text, *lines[self.line :]])

    def __str__(self) -> str:
        original = self.path.read_text().splitlines()[self.line - 1].strip()
        return f"{self.path.relative_to(ROOT)}:{self.line}\n  - {original}\n  + {' '.join(self.text.split())}"


def code_of(line: str) -> str:
    return "".join(re.sub(r'"(\\.|[^"\\])*"', '""', line).split("//")[0].split())


def all_mutants() -> Iterator[Mutant]:
    from universalmutator.mutator import mutants_regexp

    for path in sorted(path for room in ROOMS for path in (ROOT / "src" / room).glob("*.cpp")):
        lines = path.read_text().splitlines(keepends=True)
        with contextlib.redirect_stdout(io.StringIO()):
            found = mutants_regexp(
                lines, ["universal.rules", "c_like.rules", "cpp.rules"], ignorePatterns=["^#include"]
            )
        # One that changes only a string or a comment is no mutant of the code.
        yield from (Mutant(path, line, text) for line, text, *_ in found if code_of(text) != code_of(lines[line - 1]))


class Bench:
    """Compiles one mutated file, and links it over the originals in the measure build."""

    def __init__(self, scratch: Path) -> None:
        self.build, self.scratch = measure_build("loadproof", "unit_tests", "fault_tests"), scratch
        (scratch / "CMakeCache.txt").touch()

    def object_of(self, path: Path, source: str) -> bytes | None:
        header = self.scratch / f"{path.stem}.hpp"
        if not header.exists():
            header.write_text("".join(re.findall(r"^#include .*\n", path.read_text(), re.MULTILINE)))
            subprocess.run([*COMPILE, "-x", "c++-header", header, "-o", f"{header}.pch"], check=True)
        words = [*COMPILE, "-include-pch", f"{header}.pch", "-x", "c++", "-c", "-", "-o", f"{self.scratch}/mutant.o"]
        compiled = subprocess.run(words, input=source, text=True, capture_output=True, check=False)
        return (self.scratch / "mutant.o").read_bytes() if compiled.returncode == 0 else None

    def is_equivalent(self, mutant: Mutant) -> bool:
        """Whether the optimiser makes the same code of it as of the original, which proves that no test could fail."""
        words = [*COMPILE, "-O2", "-x", "c++", "-c", "-", "-o", "-"]
        sources = mutant.path.read_text(), mutant.source()
        return len({subprocess.check_output(words, input=source.encode()) for source in sources}) == 1

    def linked(self, program: str) -> Path:
        compiler, *words = link_command(self.build, program)
        words[words.index("-o") + 1] = str(self.scratch / program)
        first = [f"{self.scratch}/mutant.o", "-Wl,--allow-multiple-definition"]
        subprocess.run([compiler, *first, *words], cwd=self.build, capture_output=True, check=True)
        return self.scratch / program

    def fails(self, command: Sequence[object], cap: int | None) -> bool:
        most_bytes = cap or resource.RLIM_INFINITY
        with tempfile.TemporaryDirectory() as folder:
            child = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=os.environ
                | {"LOADPROOF_BUILD": str(self.scratch), "LLVM_PROFILE_FILE": os.devnull, "TMPDIR": folder},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes)),
            )
            try:
                return child.wait(timeout=90) != 0
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                return child.wait() != 0

    def killer(self) -> str | None:
        """What the mutant that was compiled last fails first. Those that kill the most in the least time come first."""
        program = self.linked("loadproof")
        check = [program, "check", "--fail-fast", "--shrink-steps", 0, "--timeout", 3, "--jobs", 1, "--cases"]
        unit = ["--gtest_fail_fast", "--gtest_filter=-*Planted*:*Canary*:Campaign*:Kept*:Wording.OfEach*"]
        stages: list[tuple[str, Callable[[], Sequence[object]]]] = [
            ("laws", lambda: [*check, 30]),
            ("tests", lambda: [self.linked("unit_tests"), *unit]),
            ("laws", lambda: [*check, 200, "--seed", 2]),
            ("tests", lambda: ["pytest-3", "-x", "-k", "not two_million and not verify", *CLI_TESTS]),
            ("tests", lambda: [self.scratch / "unit_tests", "--gtest_filter=Wording.OfEach*"]),
            ("corpus", lambda: [program, "replay", "--timeout", 3, ROOT / "corpus"]),
            ("tests", lambda: [self.linked("fault_tests"), "--gtest_fail_fast"]),
        ]
        # The laws reserve terabytes that they never touch, so only the tests get a cap.
        caps = {"tests": 2**32}
        return next((name for name, command in stages if self.fails(command(), caps.get(name))), None)


@cache
def link_command(build: Path, program: str) -> list[str]:
    last = subprocess.check_output(["ninja", "-C", build, "-t", "commands", program], text=True).splitlines()[-1]
    return shlex.split(last.split("&&")[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--mutants", type=int, default=200, help="how many that compile")
    options = parser.parse_args()
    mutants = list(all_mutants())
    random.Random(options.seed).shuffle(mutants)

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        original = cache(lambda path: bench.object_of(path, path.read_text()))
        if original(mutants[0].path) is None or bench.killer():
            sys.exit("the unchanged source does not pass, so a failure would prove nothing")
        ends: Counter[str] = Counter()
        for mutant in mutants:
            if ends.total() == options.mutants:
                break
            # One that compiles to the original's very bytes is no mutant either.
            if original(mutant.path) == (compiled := bench.object_of(mutant.path, mutant.source())) or not compiled:
                continue
            try:
                end = bench.killer() or ("equivalent" if bench.is_equivalent(mutant) else "survived")
            except subprocess.CalledProcessError:  # It does not link.
                continue
            ends[end] += 1
            print(f"{ends.total()} {end}: {mutant}", flush=True)

    killed = ends["laws"] + ends["corpus"] + ends["tests"]
    heading = ("Seed", "Mutants", "Killed by laws", "By the corpus", "By tests", "Equivalent", "Survived", "Score")
    counts = (ends[end] for end in ("laws", "corpus", "tests", "equivalent", "survived"))
    row = (options.seed, ends.total(), *counts, f"**{killed / ends.total():.1%}**")
    publish("benchmarks.md", "mutation", table(heading, [row]))


if __name__ == "__main__":
    run_in_venv("mutator")
    main()
