"""A public report of a wrong estimate, reduced to its fault."""

from collections.abc import Callable
from dataclasses import dataclass

from serve import Message

Answer = Callable[[Message], int]


@dataclass
class Reduction:
    report: str  # Its path on GitHub.
    flags: str  # What `check` is told. They are the estimator's claims, and no hint at the fault.
    answer: Answer

    @property
    def mistake(self) -> str:
        return self.answer.__doc__ or ""


REDUCTIONS: list[Reduction] = []


def reduces(reports: str, flags: str) -> Callable[[Answer], Answer]:
    """The function's docstring says what it does wrong. It raises an exception to refuse."""

    def register(answer: Answer) -> Answer:
        REDUCTIONS.extend(Reduction(report, flags, answer) for report in reports.split())
        return answer

    return register
