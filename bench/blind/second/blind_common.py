"""The right figures, the header readers and the list of bugs, which the other modules share."""

import json
import math
import os
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import serving
from serve import Message

SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
STRING, ARRAY = 8, 9
LONGEST_KEPT = 4096


class Header:
    """One GGUF file's keys, and each tensor's count of elements. Long arrays and strings are passed over."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.order = "<" if file.read(8)[4] else ">"
        tensor_count, key_count = self.number("Q"), self.number("Q")
        self.keys = {self.text(): self.value(self.number("I")) for _ in range(key_count)}
        self.elements: dict[str, int] = {}
        for _ in range(tensor_count):
            name = self.text()
            self.elements[name] = math.prod(self.number("Q") for _ in range(self.number("I")))
            file.seek(12, os.SEEK_CUR)

    def number(self, code: str) -> Any:
        return struct.unpack(self.order + code, self.file.read(struct.calcsize(self.order + code)))[0]

    def text(self) -> str:
        length = self.number("Q")
        if length > LONGEST_KEPT:
            self.file.seek(length, os.SEEK_CUR)
            return ""
        return self.file.read(length).decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == STRING:
            return self.text()
        if kind != ARRAY:
            return self.number(SCALARS[kind])
        kind, count = self.number("I"), self.number("Q")
        if count <= LONGEST_KEPT:
            return [self.value(kind) for _ in range(count)]
        if kind in SCALARS:
            self.file.seek(count * struct.calcsize(self.order + SCALARS[kind]), os.SEEK_CUR)
        else:
            for _ in range(count):
                self.value(kind)
        return None


def run_estimate(path: str) -> Message:
    line = [os.environ.get("LOADPROOF", "loadproof"), "estimate", path, "--json"]
    report: Message = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    if "refusal" in report:
        raise ValueError(report["refusal"]["message"])
    return report


class Question:
    """One request, with the means to ask the reference about it or about a changed copy."""

    def __init__(self, request: Message) -> None:
        self.request = request
        self.path = Path(request["path"])
        self.folder = self.path if self.path.is_dir() else self.path.parent
        self.read_headers: list[Header] = []

    def __getitem__(self, setting: str) -> Any:
        return self.request[setting]

    def right(self, changes: Message | None = None) -> int:
        request = self.request | (changes or {})
        quantity = request["quantity"]
        if quantity in ("weight_bytes", "tensor_bytes"):
            return int(run_estimate(request["path"])[quantity])
        if quantity != "fits":
            return int(serving.answer(request)["bytes"])
        if serving.answer(request)["fits"]:
            return 1
        if len(request["device_memory"]) == 1:
            return 0
        # The split by free memory is not the only one, so a launch may still fit by another.
        cards = "--device-memory=" + ",".join(map(str, request["device_memory"]))
        placement = serving.flags_for(request, serving.PLACEMENT)
        plan = serving.ask("plan", request, *placement, "--host-memory=1024TiB", cards, "--tensor-split=auto")
        return int(plan["verdict"] == "fits" or (plan["verdict"] == "undecided" and request["with"] is not None))

    def sizes(self) -> Message:
        return run_estimate(self["path"])

    def cache(self, **changes: Any) -> Message:
        return dict(serving.ask("estimate", self.request | changes)["cache"])

    def layers(self, **changes: Any) -> dict[str, Message]:
        return {row["name"]: row for row in serving.ask("estimate", self.request | changes, "--layers")["layers"]}

    def blocks(self, **changes: Any) -> list[Message]:
        return [row for name, row in self.layers(**changes).items() if name.rpartition(".")[2].isdigit()]

    def block_caches(self, **changes: Any) -> list[int]:
        return [row["cache_bytes"] or 0 for row in self.blocks(**changes)]

    def sliding(self) -> list[bool]:
        """A block slides if a full window changes its cache at a long context."""
        probe = {"context": 2**20, "parallel": 1, "ubatch_size": 512}
        short, full = (self.block_caches(**probe, swa_full=switch) for switch in (False, True))
        return [a != b for a, b in zip(short, full, strict=True)]

    def files(self) -> list[Path]:
        report = self.sizes()
        return [self.folder / (report["folder"] or "") / file["path"] for file in report["files"]]

    def headers(self) -> list[Header]:
        if not self.read_headers:
            for path in sorted(self.files()):
                with path.open("rb") as file:
                    self.read_headers.append(Header(file))
        return self.read_headers

    def architecture(self) -> str:
        return str(self.headers()[0].keys["general.architecture"])

    def key(self, name: str, default: Any = None) -> Any:
        return self.headers()[0].keys.get(f"{self.architecture()}.{name}", default)

    def elements(self) -> dict[str, int]:
        return {name: count for header in self.headers() for name, count in header.elements.items()}

    def document(self, name: str) -> Message:
        path = self.folder / (self.sizes()["folder"] or "") / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def config(self) -> Message:
        outer = self.document("config.json")
        return outer | (outer.get("text_config") or outer.get("language_config") or outer.get("llm_config") or {})


# A mistake takes the question and the right figure, and gives its own. For `fits` a figure is 1 or 0.
Mistake = Callable[[Question, int], int]


@dataclass(frozen=True)
class Bug:
    report: str
    mistake: str
    format: str
    quantity: str
    flags: str
    more_settings: tuple[str, ...]
    figure: Mistake


BUGS: dict[str, Bug] = {}


def bug(
    format: str, quantity: str, thread: str, mistake: str, flags: str = "", takes: tuple[str, ...] = ()
) -> Callable[[Mistake], Mistake]:
    def add(figure: Mistake) -> Mistake:
        report = f"https://github.com/{thread}"
        BUGS[figure.__name__.replace("_", "-")] = Bug(report, mistake, format, quantity, flags, takes, figure)
        return figure

    return add
