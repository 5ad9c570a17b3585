"""As much of a GGUF reader as the reductions need."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
STRING, ARRAY = 8, 9


@dataclass
class Tensor:
    name: str
    shape: list[int]
    type_id: int
    offset: int


def number(file: BinaryIO, letter: str) -> Any:
    return struct.unpack("<" + letter, file.read(struct.calcsize(letter)))[0]


def value(file: BinaryIO, kind: int) -> Any:
    if kind == STRING:
        return file.read(number(file, "Q")).decode(errors="replace")
    if kind == ARRAY:
        item = number(file, "I")
        return [value(file, item) for _ in range(number(file, "Q"))]
    return number(file, SCALARS[kind])


class Header:
    def __init__(self, path: str) -> None:
        with Path(path).open("rb") as file:
            _magic, _version, tensors, keys = (number(file, letter) for letter in "IIQQ")
            self.keys: dict[str, Any] = {value(file, STRING): value(file, number(file, "I")) for _ in range(keys)}
            self.tensors = []
            for _ in range(tensors):
                name = value(file, STRING)
                shape = [number(file, "Q") for _ in range(number(file, "I"))]
                self.tensors.append(Tensor(name, shape, number(file, "I"), number(file, "Q")))

    def get(self, key: str, otherwise: Any = None) -> Any:
        """A key of the model's own architecture."""
        return self.keys.get(f"{self.keys['general.architecture']}.{key}", otherwise)
