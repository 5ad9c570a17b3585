#!/usr/bin/env python3
"""Thirty estimators with one reported bug each: estimator.py --list, or estimator.py NAME [--mended]

PYTHONPATH must have adapters and adapters/examples, and LOADPROOF names the program that gives the right figures.
"""

import argparse
import json
import struct

import cache_bugs  # noqa: F401
import device_bugs  # noqa: F401
import size_bugs  # noqa: F401
from blind_common import BUGS, Bug, Question
from serve import Message, serve

SETTINGS = ("context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v")
UNREADABLE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
    struct.error,
)


def answer(bug: Bug, mended: bool, request: Message) -> Message:
    question = Question(request)
    right = question.right()
    try:
        figure = right if mended else bug.figure(question, right)
    except UNREADABLE:
        # Only the intended mistake may give a wrong answer.
        figure = right
    return {"fits": bool(figure)} if bug.quantity == "fits" else {"bytes": figure}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("name", nargs="?", choices=BUGS, metavar="NAME")
    choice.add_argument("--list", action="store_true")
    parser.add_argument("--mended", action="store_true")
    words = parser.parse_args()
    if words.list:
        fields = ("report", "mistake", "format", "quantity", "flags")
        rows = [{"name": name} | {field: getattr(bug, field) for field in fields} for name, bug in BUGS.items()]
        print(json.dumps(rows, indent=2))
        return
    bug = BUGS[words.name]
    hello = {"name": words.name, "formats": [bug.format], "quantities": [bug.quantity]}
    if bug.quantity not in ("weight_bytes", "tensor_bytes"):
        hello["settings"] = [*SETTINGS, *bug.more_settings]
    serve(hello, lambda request: answer(bug, words.mended, request), refusals=(ValueError,))


if __name__ == "__main__":
    main()
