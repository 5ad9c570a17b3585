"""universalmutator's mutants of src/, and the list of those that are known to be equivalent."""

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import ROOT


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    original: str
    text: str

    @property
    def file(self) -> Path:
        return ROOT / self.path

    def source(self) -> str:
        lines = self.file.read_text().splitlines()
        return "\n".join([*lines[: self.line - 1], self.text, *lines[self.line :], ""])

    def moved(self) -> "Mutant | None":
        """The same change, where its line is now. None if that line is gone."""
        lines = self.file.read_text().splitlines()
        places = [number for number, line in enumerate(lines, 1) if line.strip() == self.original]
        line = min(places, key=lambda place: abs(place - self.line), default=None)
        return Mutant(self.path, line, self.original, self.text) if line else None

    def is_listed_as_equivalent(self) -> bool:
        return f"{self.path}\n{self.change()}\n" in (ROOT / "bench/equivalent_mutants.txt").read_text()

    def change(self) -> str:
        return f"  - {self.original}\n  + {' '.join(self.text.split())}"


def code_of(text: str) -> str:
    return re.sub(r"//.*|\s", "", re.sub(r'"(\\.|[^"\\])*"', '""', text))


def all_mutants(folder: Path = ROOT / "src") -> Iterator[Mutant]:
    from universalmutator.mutator import mutants_regexp

    for path in sorted(folder.rglob("*.cpp")):
        lines = path.read_text().splitlines(keepends=True)
        with contextlib.redirect_stdout(io.StringIO()):
            found = mutants_regexp(
                lines, ["universal.rules", "c_like.rules", "cpp.rules"], ignorePatterns=["^#include"]
            )
        for line, text, *_ in found:
            # One that changes only a string or a comment is no mutant of the code.
            if code_of(text) != code_of(lines[line - 1]):
                yield Mutant(str(path.relative_to(ROOT)), line, lines[line - 1].strip(), text.rstrip())
