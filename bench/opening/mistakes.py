#!/usr/bin/env python3
"""Estimators that misread their GPUs or ignore a setting, as no mutant of one line does: mistakes.py NAME"""

import sys
from collections.abc import Callable

from serve import Message, serve
from serving import HELLO, answer

GIB = 2**30
Misreading = Callable[[list[int]], list[int]]

MISREADINGS: dict[str, Misreading] = {
    "one_pool": lambda cards: [sum(cards)],
    "the_mean": lambda cards: [sum(cards) // len(cards)] * len(cards),
    "the_largest": lambda cards: [max(cards)] * len(cards),
    "the_smallest": lambda cards: [min(cards)] * len(cards),
    "the_first": lambda cards: [cards[0]] * len(cards),
    "the_last": lambda cards: [cards[-1]] * len(cards),
    "no_last": lambda cards: cards[:-1],
    "whole_gib": lambda cards: [-(-card // GIB) * GIB for card in cards],
    "a_gib_more": lambda cards: [card + GIB for card in cards],
    "a_fiftieth_more": lambda cards: [card + card // 50 for card in cards],
    "more_on_the_last": lambda cards: [*cards[:-1], cards[-1] + 2 * GIB],
}
IGNORED: dict[str, object] = {
    **{"parallel": 1, "ubatch_size": 512, "spec_type": "none", "kv_unified": True, "swa_full": False},
    **{"flash_attn": True, "gpu_layers": 999, "n_cpu_moe": 0, "with": None},
}
NAMES = [*MISREADINGS, *IGNORED]


def mistaken(name: str, request: Message) -> Message:
    if name in IGNORED:
        return answer(request | {name: IGNORED[name]})
    return answer(request | {"device_memory": MISREADINGS[name](request["device_memory"])})


if __name__ == "__main__":
    serve(HELLO, lambda request: mistaken(sys.argv[1], request), refusals=(ValueError,))
