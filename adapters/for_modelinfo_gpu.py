"""The GPU that `modelinfo --gpu auto` finds."""

from importlib.metadata import version

from modelinfo.hardware import detect_local_gpu
from serve import Message, serve


def answer(_request: Message) -> Message:
    _name, gibibytes, _count = detect_local_gpu()
    return {"bytes": round(gibibytes * 2**30)}


# It pools all the cards that it can use, and that is not what device 0 has.
hello = {"name": "modelinfo", "version": version("modelinfo-cli"), "without": ["two_cards"]}
serve({**hello, "quantities": ["device_total_bytes"]}, answer)
