"""Says what vLLM makes of each launch that it is sent, as one line of JSON for another. `judge` runs it."""

import json
import subprocess
import sys
from functools import cache
from typing import Any

import stand_ins

FIGURES = ("stage_weight_bytes", "max_model_len", "block_size", "num_blocks", "tokens", "bytes_per_request")


def value_of(flag: str, words: list[str]) -> str:
    return next(word.partition("=")[2] for word in reversed(words) if word.startswith(f"{flag}="))


def answer_on(gpu: str) -> None:
    stand_ins.stand_in_for(stand_ins.CARDS[gpu])
    from meta_launch import judge

    for line in sys.stdin:
        request = json.loads(line)
        budget = int(value_of("--kv-cache-memory-bytes", request["flags"]))
        flags = [word for word in request["flags"] if not word.startswith("--kv-cache-memory-bytes")]
        ruling = judge(request["path"], flags, budget)
        figures = {key: it if isinstance(it := ruling[key], list) else [it] for key in FIGURES if key in ruling}
        print(json.dumps({"figures": figures, "rejection": "" if ruling["starts"] else ruling["why"]}), flush=True)


@cache
def process_for(gpu: str) -> Any:
    """vLLM learns of its GPU as it is imported, so each kind needs a process."""
    return subprocess.Popen([sys.executable, __file__, gpu], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def main() -> None:
    for line in sys.stdin:
        process = process_for(value_of("--gpu", json.loads(line)["machine"]))
        print(line, end="", file=process.stdin, flush=True)
        print(next(reply for reply in process.stdout if reply.startswith('{"figures"')), end="", flush=True)


if __name__ == "__main__":
    answer_on(sys.argv[1]) if sys.argv[1:] else main()
