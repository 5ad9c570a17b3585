"""Compiles one mutant, and finds what kills it."""

import fcntl
import hashlib
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from bounded import fails_within_bounds
from common import CORPUS, ROOT, folder_of
from mutants import Mutant

COMPILE = ["clang++-19", "-std=c++23", "-w", "-fPIC", "-D_GLIBCXX_ASSERTIONS", "-DFMT_SHARED", f"-I{ROOT}/src"]
COMPILE += ["-DSIMDJSON_THREADS_ENABLED=1", "-ferror-limit=1", "-fpch-instantiate-templates"]
COMPILE += [f"-I{ROOT}/src/capi/include", '-DLOADPROOF_VERSION="0"']
TRACES = {"banks": [], "llama_cpp": ["caches", "llama.cpp"], "vllm": ["vllm"]}
READERS = ["index", "gguf", "banks", "plan", "cache", "report", "doubts", "whole", "capture", "remote"]
# For the folders that need other laws and properties than the readers of checkpoints do.
GROUPS = {
    **{folder: ["plan", *TRACES] for folder in ("engines", "registry", "plan")},
    **{folder: ["remote"] for folder in ("remote", "query", "capi")},
    **{folder: ["banks"] for folder in ("machine", "report")},
    "banks": ["banks", "plan", "cache", "whole"],
    "llama_cpp": ["cache", "whole", "llama_cpp"],
    "vllm": ["vllm"],
}
SUITES = {
    "banks": "Banks.*:Reports.*",
    "llama_cpp": "LlamaCpp.*",
    "vllm": "Vllm.*",
    "capi": "CApi.*",
    "engines": "*Rule*",
}
CLI_TESTS = [
    ROOT / f"tests/cli/test_{name}.py"
    for name in ("estimate_gguf", "estimate_safetensors", "stored_experts", "cache", "plan", "limits", "remote")
] + [ROOT / "tests/cli/llama_cpp", ROOT / "tests/cli/vllm"]


@cache
def link_command(build: Path, program: str) -> list[str]:
    target = (build / program).resolve().name
    last = subprocess.check_output(["ninja", "-C", build, "-t", "commands", target], text=True).splitlines()[-1]
    return shlex.split(last.split("&&")[1])


class Bench:
    """Links one mutated file over the originals in the measure build."""

    def __init__(self, build: Path, headers: Path, scratch: Path, laws_only: bool) -> None:
        self.build, self.headers, self.scratch, self.laws_only = build, headers, scratch, laws_only
        (scratch / "CMakeCache.txt").touch()

    def takes(self, mutant: Mutant) -> bool:
        """Compiles it. False if it does not compile, or compiles to the original's very bytes."""
        self.prepare(mutant.file)
        compiled = self.compile(mutant.file, mutant.source())
        if not compiled or compiled == self.kept(mutant.file, "digest").read_text():
            return False
        # A function whose signature has changed would lie unused beside the original.
        return set(self.kept(mutant.file, "symbols").read_text().split()) <= set(self.symbols().split())

    def end_of(self, mutant: Mutant) -> str | None:
        """None for what is no mutant, or does not link."""
        if not self.takes(mutant):
            return None
        try:
            return self.killer(mutant.file) or "survived"
        except subprocess.CalledProcessError as failure:
            if b"undefined symbol" in failure.stderr:
                return None
            raise

    def kept(self, path: Path, kind: str) -> Path:
        return self.headers / f"{'-'.join(path.relative_to(ROOT).with_suffix('').parts)}.{kind}"

    def prepare(self, path: Path) -> None:
        """Precompiles the file's headers, and notes what the original compiles to."""
        with self.kept(path, "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (header := self.kept(path, "hpp")).exists():
                return
            header.write_text("".join(re.findall(r"^#include .*\n", path.read_text(), re.MULTILINE)))
            subprocess.run([*COMPILE, "-x", "c++-header", header, "-o", self.kept(path, "pch")], check=True)
            self.kept(path, "digest").write_text(self.compile(path, path.read_text()))
            self.kept(path, "symbols").write_text(self.symbols())

    def compile(self, path: Path, source: str) -> str:
        """Gives the object's digest, or nothing."""
        target = self.scratch / "mutant.o"
        words = [*COMPILE, "-include-pch", str(self.kept(path, "pch")), "-x", "c++", "-c", "-", "-o", str(target)]
        compiled = subprocess.run(words, input=source, text=True, capture_output=True, check=False)
        return hashlib.sha256(target.read_bytes()).hexdigest() if compiled.returncode == 0 else ""

    def symbols(self) -> str:
        listing = subprocess.check_output(["nm", "--portability", self.scratch / "mutant.o"], text=True)
        return " ".join(re.findall(r"^(\S+) T ", listing, re.MULTILINE))

    def optimises_alike(self, mutant: Mutant) -> bool:
        """Whether the optimiser makes the same code of it as of the original, which proves that no test could fail."""
        words = [*COMPILE, "-O2", "-x", "c++", "-c", "-", "-o", "-"]
        sources = mutant.file.read_text(), mutant.source()
        return len({subprocess.check_output(words, input=source.encode()) for source in sources}) == 1

    def linked(self, program: str) -> Path:
        compiler, *words = link_command(self.build, program)
        words[words.index("-o") + 1] = str(self.scratch / program)
        first = [f"{self.scratch}/mutant.o", "-Wl,--allow-multiple-definition"]
        subprocess.run([compiler, *first, *words], cwd=self.build, capture_output=True, check=True)
        return self.scratch / program

    def fails(self, command: Sequence[object]) -> bool:
        return fails_within_bounds(command, {"LOADPROOF_BUILD": str(self.scratch)})

    def law_stages(self, folder: str) -> Iterator[tuple[str, Sequence[object]]]:
        """A few cases of every law, and then more of those that can reach the folder."""
        program = self.linked("loadproof")
        check = [program, "check", "--fail-fast", "--shrink-steps", 0, "--timeout", 20, "--jobs", 1]
        yield "laws", [*check, "--cases", 10, "--all-laws"]
        engine = folder.removeprefix("engines/")
        if folder == "capi":
            preload = f"LD_PRELOAD={self.linked('libloadproof.so')}"
            yield "laws", ["env", preload, self.build / "capi_tests", "--gtest_filter=CApi.KeepsTheLaws"]
        for group in GROUPS.get(engine, READERS):
            yield "laws", [*check, "--only", f"{group}.*", "--cases", 400 if group in TRACES else 1000, "--seed", 2]
        for traces in TRACES.get(engine, ["vllm"]):
            yield (
                "judged",
                [program, "replay", "--only", "stored_answer", "--fail-fast", ROOT / "corpus/traces" / traces],
            )
        if engine == "llama_cpp":
            yield (
                "judged",
                ["pytest-3", "-x", "-k", "converter", ROOT / "tests/cli/llama_cpp/test_recorded_launches.py"],
            )
        suites = f"--gtest_filter={SUITES.get(engine, '-LlamaCpp.*:Vllm.*:Banks.*:CApi.*')}"
        settings = "RC_PARAMS=seed=1 max_success=300 noshrink=1"
        yield "properties", ["env", settings, self.linked("property_tests"), "--gtest_fail_fast", suites]

    def other_stages(self) -> Iterator[tuple[str, Sequence[object]]]:
        yield "corpus", [self.scratch / "loadproof", "replay", "--timeout", 3, "--fail-fast", *CORPUS[:-1]]
        unit = ["--gtest_fail_fast", "--gtest_filter=-*Planted*:*Canary*:Campaign*:Kept*:Laws*:Rapid*"]
        yield "tests", [self.linked("unit_tests"), *unit]
        yield "tests", ["pytest-3", "-x", "-k", "not two_million and not verify", *CLI_TESTS]
        yield "tests", [self.linked("fault_tests"), "--gtest_fail_fast"]

    def killer(self, path: Path) -> str | None:
        """What the mutant of that file that was compiled last fails first. All the laws come before anything else."""
        for name, command in chain(self.law_stages(folder_of(path)), [] if self.laws_only else self.other_stages()):
            # Twice, so that a busy moment cannot pass for a hang.
            if self.fails(command) and self.fails(command):
                return name
        return None
