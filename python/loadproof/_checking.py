"""Holds a plain function to loadproof's laws."""

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path

from loadproof._program import ON_WINDOWS, Error, Json, StrPath, as_argument, words_for
from loadproof._subject import MACHINE_QUANTITIES, Estimator, Subject

# These say what an estimator claims, so a replay needs them too.
CLAIMS = ("profile", "loads", "layout", "engine", "devices", "whole_models", "tolerance", "timeout", "strict")


def run_on(subject: Subject, command: str, words: list[str]) -> Json:
    if ON_WINDOWS:
        raise Error(f"loadproof.{command} runs a function in forks, and only Linux has those, so use WSL")
    from loadproof import _serving  # Windows cannot even import it.

    return _serving.run_on(subject, command, words)


def printable(text: str) -> str:
    """A finding quotes checkpoints and exceptions, which must not steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@dataclass(frozen=True)
class Finding:
    fault: str  # Its class, such as "undercount".
    summary: str
    detail: str
    path: Path  # Of its smallest case.
    json: Json = field(repr=False)

    @staticmethod
    def of(report: Json) -> "Finding":
        return Finding(report["class"], report["summary"], report["detail"], Path(report["path"]), report)

    def __str__(self) -> str:
        shown = "on the shape of {model} it gave {got:,}, against {expected:,}"
        harm = [shown.format_map(self.json["harm"])] if "harm" in self.json else []
        lines = [*self.json.get("evidence", []), self.detail, *harm, f"its smallest case is in {self.path}"]
        return "\n  ".join(map(printable, [f"{self.fault}: {self.summary}", *lines]))


@dataclass(frozen=True, repr=False)
class Result:
    """It is true if every law held, and prints as its findings."""

    ok: bool
    findings: list[Finding]
    remarks: list[str]
    json: Json

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        parts = [*map(str, self.findings), *map(printable, self.remarks)]
        return "\n\n".join(["passed", *parts] if self.ok else parts or ["failed"])


def remarks_on(findings: list[Finding]) -> list[str]:
    if threading.active_count() == 1 or all(each.fault != "timeout" for each in findings):
        return []
    return [
        "The function runs in a fork, which has none of this process's other threads. If it waits for one, as for a "
        "pool that was started earlier, the timeout is no fault of its own: start the pool inside the function."
    ]


def other_quantities_among(findings: list[Finding], quantity: str) -> list[str]:
    """A law of an outside estimator is named FORMAT.QUANTITY.WHAT."""
    found_with = set()
    for finding in findings:
        case = finding.path / "case.json" if finding.path.is_dir() else finding.path
        law = json.loads(case.read_bytes()).get("law", "")
        found_with |= {step for step in law.split(".")[1:2] if step.endswith("_bytes") and step != quantity}
    return [
        f"It was asked for {quantity}, but a case was found with {other}. To ask for that, pass quantity={other!r}."
        for other in sorted(found_with)
    ]


def call_that_replays(subject: Subject, flags: dict[str, object]) -> str:
    """The program puts a finding's path in it."""
    claims = {"quantity": subject.quantity} | {name: flags[name] for name in CLAIMS if name in flags}
    keywords = ", ".join(f"{name}={value!r}" for name, value in claims.items())
    if subject.refusals != (Exception,):  # Without them, a crash on a damaged model would replay as a fair refusal.
        keywords += f", refusals=({''.join(f'{each.__name__},' for each in subject.refusals)})"
    return f"loadproof.replay({subject.name}, '{{}}', {keywords})"


def check(
    function: Estimator,
    format: str | None = None,
    quantity: str = "weight_bytes",
    *,
    refusals: tuple[type[BaseException], ...] = (Exception,),
    **flags: object,
) -> Result:
    """Calls `function(path)` on generated models, and shrinks those that it gets wrong into `findings/`.

    The path is a `Path` if the first parameter is annotated so, and otherwise a `str`. The function also gets each
    setting that it has a parameter for, such as `context`. It returns bytes; to refuse, it returns None or raises one
    of `refusals`. It runs in forks of this process, so what it prints or changes in memory is not seen.

    `format` is "safetensors" or "gguf". `quantity` is "weight_bytes" (the files, headers included), "tensor_bytes",
    "bank_bytes", "cache_bytes", "device_bytes" or "fits". The other keywords are flags of `loadproof check`:
    `profile="stat-only"` says that the function reads no headers, and `only="exact"` asks only about sound models.

    For "host_free_bytes", "host_total_bytes", "device_free_bytes" and "device_total_bytes" there is no model. The
    function takes no argument, and runs on generated machines.
    """
    is_for_llama_cpp = quantity in ("device_bytes", "fits") and flags.get("engine", "llama.cpp") == "llama.cpp"
    usual = "gguf" if is_for_llama_cpp else "safetensors"
    form = format or ("machine" if quantity in MACHINE_QUANTITIES else usual)
    subject = Subject(function, [form], quantity, refusals)
    terms = {"format": form, "quantity": quantity, "replay_with": call_that_replays(subject, flags)}
    report = run_on(subject, "check", words_for(terms | flags))
    findings = [Finding.of(each) for each in report["findings"] if not each.get("excused")]
    return Result(report["ok"], findings, report["gaps"] + remarks_on(findings), report)


def replay(
    function: Estimator,
    cases: StrPath,
    format: str | None = None,
    quantity: str = "weight_bytes",
    *,
    refusals: tuple[type[BaseException], ...] = (Exception,),
    **flags: object,
) -> Result:
    """Asks again about a case, a finding, or a folder of them. With no `format`, each is asked in its own."""
    subject = Subject(function, [format] if format else ["safetensors", "gguf", "table"], quantity, refusals)
    report = run_on(
        subject, "replay", [as_argument(cases), *words_for({"format": format, "quantity": quantity} | flags)]
    )
    findings = [
        Finding(broken["class"], f"it breaks {broken['law']}", broken["detail"], Path(case["path"]), broken)
        for case in report["replayed"]
        for broken in case["broken"][:1]  # Its other laws would tell of the same wrong answer.
    ]
    remarks = remarks_on(findings) + other_quantities_among(findings, quantity)
    return Result(report["ok"], findings, remarks, report)
