"""Turns libFuzzer's artifacts into findings: one for each cause, minimised, with a command that replays it."""

import hashlib
import json
import re
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from . import children
from .fuzzer import Fuzzer
from .results import Finding
from .state import CannotRun

FINDING_VERSION = 1
SECONDS_TO_MINIMISE = 20
MOST_ALIKE = 20


def kind_of_failure(log: str) -> str:
    if law := re.search(r"LAW BROKEN: (.*)", log):
        return f"broken law: {law[1]}"
    if undefined := re.search(r"runtime error: ([a-z -]*[a-z])", log):
        return f"undefined behaviour: {undefined[1]}"
    if error := re.search(r"ERROR: (?:libFuzzer|\w+Sanitizer): ([a-zA-Z-]+(?: signal| memory leaks)?)", log):
        return error[1]
    return "crash"


def cause_in(log: str) -> str:
    """The kind of failure and, where a stack points at its source, the first function that is ours."""
    kind = kind_of_failure(log)
    frame = re.search(r"#\d+ 0x\w+ in (?:[^\n(<]* )?(loadproof::[\w:]+)", log.replace("(anonymous namespace)::", ""))
    if kind.startswith(("broken law", "timeout", "out-of-memory")) or not frame:
        return kind
    return f"{kind} in {frame[1]}"


def minimised(content: bytes, still_fails: Callable[[bytes], bool]) -> list[bytes]:
    """Drops ever shorter runs of bytes, and gives each step that still failed, the shortest last."""
    steps = [content]
    deadline = time.monotonic() + SECONDS_TO_MINIMISE
    length = max(len(content) // 2, 1)
    while length > 0:
        before, start = content, 0
        while start < len(content) and time.monotonic() < deadline:
            shorter = content[:start] + content[start + length :]
            if still_fails(shorter):
                steps.append(content := shorter)
            else:
                start += length
        if content == before:
            length //= 2
    return steps


class Triage:
    def __init__(self, fuzzer: Fuzzer, loadproof: Path) -> None:
        self.fuzzer = fuzzer
        self.state = fuzzer.state
        self.loadproof = loadproof

    def empty_the_inbox(self) -> list[Finding]:
        findings = []
        for artifact in sorted(self.state.inbox(self.fuzzer.name).iterdir()):
            if not artifact.name.startswith("slow-unit-"):
                findings.append(self._finding_for(artifact))
                # A corpus that holds a failing input stops every fuzzer at its start.
                (self.state.corpus(self.fuzzer.name) / artifact.name.rpartition("-")[2]).unlink(missing_ok=True)
            artifact.unlink()
        return findings

    def _finding_for(self, artifact: Path) -> Finding:
        tried = self.fuzzer.try_input(artifact)
        kind = artifact.name.partition("-")[0]
        cause = cause_in(tried.output) if tried.status != 0 else f"{kind} that does not happen again by itself"
        words = "-".join(re.findall(r"[a-z0-9]+", cause.lower())[:6])
        folder = self.state.findings / f"{self.fuzzer.name}-{words}-{hashlib.sha1(cause.encode()).hexdigest()[:6]}"

        is_new = not folder.exists()
        if is_new:
            self._save(artifact, tried, cause, folder)
        elif not still_fails(folder, self.loadproof, self.fuzzer):
            # The old input has been fixed, so it cannot stand for this one.
            folder = folder.with_name(f"{folder.name}-{artifact.name[-8:]}")
            if is_new := not folder.exists():
                self._save(artifact, tried, cause, folder)
        elif len(list(folder.glob("alike/*"))) < MOST_ALIKE:
            (folder / "alike").mkdir(exist_ok=True)
            self.state.write(folder / "alike" / artifact.name, artifact.read_bytes())
        command = replay_command(folder, self.loadproof, self.fuzzer)
        return Finding(self.fuzzer.name, cause, str(folder), shlex.join(command), is_new=is_new)

    def _save(self, artifact: Path, tried: children.Ended, cause: str, folder: Path) -> None:
        scratch = self.state.scratch()
        candidate = scratch / "candidate"
        kind = kind_of_failure(tried.output)

        def fails_alike(content: bytes) -> bool:
            candidate.write_bytes(content)
            ended = self.fuzzer.try_input(candidate, in_haste=True)
            return ended.status != 0 and kind_of_failure(ended.output) == kind

        original = artifact.read_bytes()
        steps = minimised(original, fails_alike) if tried.status != 0 else [original]
        # A step may have slid to another crash of the same kind, which only the symbols show.
        for step in reversed(steps):
            candidate.write_bytes(step)
            smaller = self.fuzzer.try_input(candidate) if step != original else tried
            if smaller.status != 0 and cause_in(smaller.output) == cause:
                break

        # For a target whose bytes only drive the generators, this writes a case.json, which lasts.
        draft = scratch / "finding"
        children.run(
            [self.loadproof, "keep", candidate, draft.name, "--into", scratch, "--target", self.fuzzer.name], 600
        )
        draft.mkdir(exist_ok=True)
        candidate.replace(draft / f"{self.fuzzer.name}.input")
        (draft / "original").mkdir()
        (draft / "original" / f"{self.fuzzer.name}.input").write_bytes(original)
        (draft / "log.txt").write_text(smaller.output if smaller.status != 0 else self.fuzzer.last_failure_log)

        replay = [str(self.loadproof), "replay", str(draft), "--timeout", str(self.fuzzer.input_timeout)]
        needs_libfuzzer = kind in ("out-of-memory", "detected memory leaks") or children.run(replay, 600).status != 1
        facts = {"fuzz_finding": FINDING_VERSION, "target": self.fuzzer.name, "cause": cause}
        self.state.write(draft / "finding.json", json.dumps({**facts, "needs_libfuzzer": needs_libfuzzer}).encode())
        draft.rename(folder)


def facts_of(folder: Path) -> dict[str, object]:
    """Empty for a finding of the properties, which is only a case."""
    path = folder / "finding.json"
    if not path.exists():
        return {}
    try:
        facts = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        facts = {}
    if facts.get("fuzz_finding") != FINDING_VERSION:
        raise CannotRun(f"{path} is not a finding of version {FINDING_VERSION}; mend it, or move its folder away")
    return facts


def replay_command(folder: Path, loadproof: Path, fuzzer: Fuzzer | None) -> list[str]:
    """Only libFuzzer watches for leaks and memory blow-ups."""
    facts = facts_of(folder)
    if fuzzer and facts.get("needs_libfuzzer"):
        return [*fuzzer.command, str(folder / f"{fuzzer.name}.input")]
    timeout = ["--timeout", str(fuzzer.input_timeout)] if fuzzer and facts.get("cause") == "timeout" else []
    return [str(loadproof), "replay", str(folder), *timeout]


def still_fails(folder: Path, loadproof: Path, fuzzer: Fuzzer | None) -> bool:
    return children.run(replay_command(folder, loadproof, fuzzer), 600).status != 0
