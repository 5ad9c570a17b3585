"""Holds a plain function to loadproof's laws."""

from dataclasses import dataclass, field
from pathlib import Path

from loadproof._program import Json, StrPath, as_argument, words_for
from loadproof._serving import Estimator, Subject, run_on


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
        lines = [*self.json.get("evidence", []), self.detail, f"its smallest case is in {self.path}"]
        return "\n  ".join(map(printable, [f"{self.fault}: {self.summary}", *lines]))


@dataclass(frozen=True, repr=False)
class Result:
    """It is true if every law held, so `assert loadproof.check(f)` is a test."""

    ok: bool
    findings: list[Finding]
    remarks: list[str]
    json: Json

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join(["passed" if self.ok else "FAILED", *map(str, self.findings), *map(printable, self.remarks)])


def subject_of(
    function: Estimator,
    form: str | None,
    quantity: str,
    refusals: tuple[type[BaseException], ...],
    flags: dict[str, object],
) -> Subject:
    is_for_llama_cpp = quantity in ("device_bytes", "fits") and flags.get("engine", "llama.cpp") == "llama.cpp"
    subject = Subject(function, form or ("gguf" if is_for_llama_cpp else "safetensors"), quantity, refusals)
    flags |= {"format": subject.format, "quantity": quantity}
    return subject


def check(
    function: Estimator,
    format: str | None = None,
    quantity: str = "weight_bytes",
    *,
    refusals: tuple[type[BaseException], ...] = (Exception,),
    **flags: object,
) -> Result:
    """Calls `function(path)` on generated checkpoints, and shrinks those that it gets wrong.

    It also gets each setting that it has a parameter for, such as `context`. One of `refusals`, or None, is a refusal.
    The other keywords are flags of `loadproof check`, such as `cases=500` or `profile="stat-only"`.
    """
    subject = subject_of(function, format, quantity, refusals, flags)
    report = run_on(subject, "check", words_for(flags))
    findings = [Finding.of(each) for each in report["findings"] if not each.get("excused")]
    return Result(report["ok"], findings, report["gaps"], report)


def replay(
    function: Estimator,
    cases: StrPath,
    format: str | None = None,
    quantity: str = "weight_bytes",
    *,
    refusals: tuple[type[BaseException], ...] = (Exception,),
    **flags: object,
) -> Result:
    """Asks again about a case, a finding, or a folder of them."""
    subject = subject_of(function, format, quantity, refusals, flags)
    report = run_on(subject, "replay", [as_argument(cases), *words_for(flags)])
    findings = [
        Finding(broken["class"], f"it breaks {broken['law']}", broken["detail"], Path(case["path"]), broken)
        for case in report["replayed"]
        for broken in case["broken"]
    ]
    return Result(report["ok"], findings, [], report)
