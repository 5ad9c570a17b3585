"""Estimates, plans and rehearsals. Each keyword is a flag of that command, and `json` has all that it prints."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from loadproof._library import estimate_of
from loadproof._program import Json, StrPath, as_argument, run, words_for


@dataclass(frozen=True)
class Estimate:
    format: str
    weight_bytes: int
    tensor_bytes: int | None
    cache_bytes: int | None
    doubts: list[str]
    json: Json = field(repr=False)

    @staticmethod
    def of(report: Json) -> "Estimate":
        cache = report["cache"]["total_bytes"] if report["cache"] else None
        return Estimate(
            report["format"], report["weight_bytes"], report["tensor_bytes"], cache, report["doubts"], report
        )


@dataclass(frozen=True)
class Verdict:
    verdict: str
    json: Json = field(repr=False)

    @property
    def fits(self) -> bool:
        return self.verdict == "fits"

    def __bool__(self) -> bool:
        return self.fits


@dataclass(frozen=True)
class Plan(Verdict):
    estimate: Estimate
    need_bytes: dict[str, int]  # By pool, such as "device" and "host".
    would_fit: list[str]  # Flags, each of which would make it fit.
    command: list[str]
    environment: dict[str, str]  # What the command must be run with.
    rehearse: list[str]  # The command that would settle an undecided plan.


@dataclass(frozen=True)
class Rehearsal(Verdict):
    peak_bytes: list[int]  # Of each GPU.
    reason: str | None


def one_variant(flags: dict[str, object]) -> list[str]:
    if flags.get("variant") == "all":
        raise ValueError("name one variant; `loadproof plan --variant all --json` lists them")
    return words_for(flags)


def estimate(model: StrPath, **flags: object) -> Estimate:
    """Sizes a checkpoint without loading it, or raises `Refused`."""
    return Estimate.of(run("estimate", as_argument(model), *one_variant(flags)) if flags else estimate_of(model))


def plan(model: StrPath, **flags: object) -> Plan:
    """A launch that does not fit is a plan too: look at `fits`."""
    report = run("plan", as_argument(model), *one_variant(flags))
    needs = {name: pool["need_bytes"] for name, pool in report["pools"].items()}
    remedies = [each["flags"] for each in report["would_fit"]]
    commands = report.get("command", []), report.get("environment", {}), report.get("rehearse", [])
    return Plan(report["verdict"], report, Estimate.of(report["estimate"]), needs, remedies, *commands)


def rehearse(model: StrPath | None, command: str | Sequence[StrPath], **flags: object) -> Rehearsal:
    """Runs the command on virtual GPUs. In it, {} stands for a twin of the model that has no weights."""
    words = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    report = run("rehearse", *([] if model is None else [as_argument(model)]), *words_for(flags), "--", *words)
    return Rehearsal(report["verdict"], report, [gpu["peak_bytes"] for gpu in report["devices"]], report["reason"])
