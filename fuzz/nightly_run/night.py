"""The stages of one run."""

import json
import math
import secrets
import shlex
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from . import children
from .fuzzer import Fuzzer
from .migration import turn_sketches_into_manifests
from .reports import write_reports
from .results import Finding, Fuzzing, TargetResult
from .state import CannotRun, State
from .triage import Triage, facts_of, replay_command, still_fails

ROOT = Path(__file__).resolve().parents[2]
SHARE_FOR_PROPERTIES = 0.15
SHARE_FOR_PRUNING = 0.05
LONGEST_TURN = 600  # Seconds, so that a run that is cut short has still given each target some.
MOST_RESTARTS = 8


@dataclass
class Options:
    seconds: float
    jobs: int
    shard: tuple[int, int]
    targets: list[str] | None
    input_timeout: int
    seed: int | None
    build: Path | None
    export: Path | None


def say(text: str) -> None:
    print(f"nightly: {text}", file=sys.stderr, flush=True)


class Night:
    def __init__(self, state: State, options: Options, fuzzing: Fuzzing) -> None:
        self.state, self.options, self.fuzzing = state, options, fuzzing
        self.fuzz_build = (options.build or ROOT / "build/fuzz").resolve()
        self.sanitized = self.fuzz_build / "loadproof"
        self.fast = self.sanitized if options.build else ROOT / "build/release/loadproof"
        self.fuzzers: list[Fuzzer] = []
        self.every_fuzzer: dict[str, Fuzzer] = {}  # Those of other shards too.
        self.lock = threading.Lock()
        fuzzing.seed = options.seed or secrets.randbelow(2**31) + 1

    def report(self) -> dict[str, Any]:
        return write_reports(self.state, self.fuzzing, self.fast)

    def run(self) -> None:
        if self.options.export:
            self.options.export.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.options.export).close()  # So that hours are not spent before this fails.
        if not self.options.build:
            self.build()
            self.report()
        start = time.monotonic()
        try:
            turn_sketches_into_manifests(self.state, self.fast)
            self.gather_targets()
            self.look_at_earlier_findings()
            self.replay_the_corpus()
            self.run_properties()
            self.fuzz_until(start + self.options.seconds * (1 - SHARE_FOR_PRUNING))
            say("pruning the corpus")
            self.for_each_target(self.prune)
        finally:
            self.note_what_awaits_triage()
            self.fuzzing.seconds = round(time.monotonic() - start, 1)
        self.state.clean_up()

    def build(self) -> None:
        for words in (["release", "loadproof"], ["fuzz"]):
            if children.run([ROOT / "scripts/build", *words], with_stderr=False).status != 0:
                raise CannotRun(f"the {words[0]} build failed")

    def ask(self, *command: str | Path, limit: float = 3600) -> Any:
        """The JSON report of a loadproof command that got as far as a verdict."""
        ended = children.run([*command, "--json"], limit, {"TMPDIR": str(self.state.scratch())}, with_stderr=False)
        if ended.status not in (0, 1) or not ended.output.startswith("{"):
            raise CannotRun(f"{shlex.join(map(str, command))} ended with status {ended.status}: {ended.output[:500]}")
        return json.loads(ended.output)

    def gather_targets(self) -> None:
        seeds = self.state.scratch()
        known = {target["name"]: target for target in self.ask(self.fast, "seeds", seeds)["targets"]}
        names = self.options.targets or [name for name, target in known.items() if target["kind"] != "canary"]
        if unknown := set(names) - set(known):
            raise CannotRun(f"there is no target {', '.join(sorted(unknown))}; there are {', '.join(known)}")

        binary = self.fuzz_build / "loadproof_fuzzer"
        for name, target in known.items():
            limits = target["longest_input"], self.options.input_timeout
            self.every_fuzzer[name] = Fuzzer(
                binary, self.state, TargetResult(name, target["kind"]), seeds / f"{name}.dict", *limits
            )

        number, count = self.options.shard
        for name in list(dict.fromkeys(names))[number - 1 :: count]:
            self.fuzzers.append(self.every_fuzzer[name])
            self.fuzzing.targets.append(self.every_fuzzer[name].result)
            self.state.add_inputs(name, [*(seeds / name).iterdir(), *(ROOT / "corpus/fuzz" / name).glob("*")])
        if not self.fuzzers:
            raise CannotRun(f"shard {number}/{count} gets none of the {len(names)} targets")

    def note(self, finding: Finding) -> None:
        with self.lock:
            for known in self.fuzzing.findings:
                if known.path == finding.path:
                    known.occurrences += 1
                    return
            self.fuzzing.findings.append(finding)
            self.report()
        say(f"FINDING in {finding.target}: {finding.cause}")

    def look_at_earlier_findings(self) -> None:
        """A finding fails every run until it is fixed, whether or not that run would have come upon it."""
        for folder in self.state.finding_folders():
            facts = facts_of(folder)
            fuzzer = self.every_fuzzer.get(str(facts.get("target")))
            if not facts:
                continue  # It is a law's, and `check` replays it.
            if still_fails(folder, self.sanitized, fuzzer):
                command = shlex.join(replay_command(folder, self.sanitized, fuzzer))
                cause = str(facts.get("cause", folder.name))
                self.note(Finding(str(facts.get("target")), cause, str(folder), command, is_new=False))
            else:
                self.fuzzing.fixed.append(str(folder))
                if fuzzer:  # One of those that looked like it may have been another bug.
                    self.state.add_inputs(fuzzer.name, (folder / "alike").glob("*"))
        for fuzzer in self.every_fuzzer.values():
            self.triage(fuzzer)  # What a killed run left.

    def note_what_awaits_triage(self) -> None:
        """A run that is stopped while it minimises a failure has found it all the same."""
        for fuzzer in self.every_fuzzer.values():
            for artifact in sorted(self.state.inbox(fuzzer.name).iterdir()):
                if not artifact.name.startswith("slow-unit-"):
                    cause = f"{artifact.name.partition('-')[0]} that is not yet minimised"
                    self.note(Finding(fuzzer.name, cause, str(artifact), shlex.join([*fuzzer.command, str(artifact)])))

    def replay_the_corpus(self) -> None:
        say("replaying the corpus")
        committed = [path for fuzzer in self.fuzzers if (path := ROOT / "corpus/fuzz" / fuzzer.name).is_dir()]
        for one in self.ask(self.sanitized, "replay", ROOT / "corpus/regressions", *committed)["replayed"]:
            self.fuzzing.replayed_inputs += 1
            for broken in one["broken"][:1]:
                command = shlex.join([str(self.sanitized), "replay", one["path"]])
                self.note(Finding("corpus", f"{broken['class']} in {broken['law']}", one["path"], command))

    def run_properties(self) -> None:
        seconds = max(self.options.seconds * SHARE_FOR_PROPERTIES, 1)
        say(f"running the properties for {seconds:.0f} s with seed {self.fuzzing.seed}")
        flags = ["--seed", str(self.fuzzing.seed), "--jobs", str(self.options.jobs)]
        check: list[str | Path] = [self.fast, "check", "--state", self.state.folder, *flags]
        report = self.ask(*check, "--time", f"{seconds:.3f}", limit=2 * seconds + 3600)
        if any(law["cases"] == 0 for law in report["properties"]):
            self.ask(*check, "--cases", "1")  # However short the run is, each law gets a case.

    def for_each_target(self, work: Callable[[Fuzzer], object], copies: int = 1) -> None:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            list(pool.map(work, self.fuzzers * copies))

    def fuzz_until(self, deadline: float) -> None:
        # With more cores than targets, several fuzzers share one target's corpus.
        copies = max(self.options.jobs // len(self.fuzzers), 1)
        waves = math.ceil(len(self.fuzzers) * copies / self.options.jobs)
        rounds = max(math.ceil((deadline - time.monotonic()) / waves / LONGEST_TURN), 1)
        for left in range(rounds, 0, -1):
            seconds = max((deadline - time.monotonic()) / waves / left - 1, 1)
            say(f"fuzzing {len(self.fuzzers)} targets for {seconds:.0f} s each")
            self.for_each_target(partial(self.take_turn, seconds=seconds), copies)
        self.fuzzing.problems += [f"{each.name} never ran" for each in self.fuzzing.targets if each.executions == 0]

    def take_turn(self, fuzzer: Fuzzer, seconds: float) -> None:
        for _ in range(MOST_RESTARTS):
            start = time.monotonic()
            ran_its_time = fuzzer.fuzz(
                math.ceil(seconds), self.fuzzing.seed + fuzzer.result.executions + threading.get_native_id()
            )
            seconds -= time.monotonic() - start
            if not self.triage(fuzzer) and not ran_its_time:
                self.fuzzing.problems.append(f"the fuzzer for {fuzzer.name} died and left no artifact")
                break
            if ran_its_time or seconds <= 0:
                break
        with self.lock:
            self.report()

    def triage(self, fuzzer: Fuzzer) -> bool:
        """True if there was a failure to look at, or has been one in this run."""
        with fuzzer.inbox_lock:
            for finding in Triage(fuzzer, self.sanitized).empty_the_inbox():
                self.note(finding)
        return any(finding.target == fuzzer.name for finding in self.fuzzing.findings)

    def prune(self, fuzzer: Fuzzer) -> None:
        if not fuzzer.prune():
            self.fuzzing.problems.append(f"the corpus of {fuzzer.name} could not be pruned")
        self.triage(fuzzer)
        if self.options.export:
            # New edges only, and not new counts of known ones, which keeps a committed corpus small.
            folder, draft = self.options.export / fuzzer.name, self.state.scratch()
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copytree(folder, draft, dirs_exist_ok=True)
            if fuzzer.merge(draft, "-use_counters=0"):
                shutil.copytree(draft, folder, dirs_exist_ok=True)
            else:
                self.fuzzing.problems.append(f"the corpus of {fuzzer.name} could not be exported")
