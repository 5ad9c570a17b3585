"""The files of one GGUF model, for tools that read a single file."""

import re
from pathlib import Path

NUMBERED = re.compile(r"(.*)-\d{5}-of-\d{5}\.gguf", re.DOTALL)


def stem_of(path: Path) -> str | None:
    match = NUMBERED.fullmatch(path.name)
    return match[1] if match else None


def parts_of(named: Path) -> list[Path]:
    stem = stem_of(named)
    return [named] if stem is None else sorted(each for each in named.parent.iterdir() if stem_of(each) == stem)
