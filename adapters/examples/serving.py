#!/usr/bin/env python3
"""A right answer to every question, from loadproof itself: loadproof check --lasting -- python3 serving.py"""

import json
import os
import subprocess

from serve import Message, serve

FLAGS = ("context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v", "spec_type")
SWITCHES = ("kv_unified", "swa_full")
PLACEMENT = ("gpu_layers", "n_cpu_moe", "with")
HELLO = {
    "name": "loadproof",
    "formats": ["gguf", "safetensors"],
    "quantities": ["cache_bytes", "device_bytes", "fits"],
    "settings": [*FLAGS, *SWITCHES, "flash_attn", *PLACEMENT],
}


def flags_for(request: Message, names: tuple[str, ...]) -> list[str]:
    return [f"--{name.replace('_', '-')}={request[name]}" for name in names if request[name] is not None]


def ask(command: str, request: Message, *more: str) -> Message:
    words = [*flags_for(request, FLAGS), "--flash-attn=" + ("on" if request["flash_attn"] else "off")]
    words += [f"--{name.replace('_', '-')}" for name in SWITCHES if request[name]]
    program = os.environ.get("LOADPROOF", "loadproof")
    line = [program, command, request["path"], "--json", "--engine", "llama.cpp", *words, *more]
    report: Message = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    if "refusal" in report:
        raise ValueError(report["refusal"]["message"])
    return report


def plan(request: Message, device_memory: list[int]) -> Message:
    machine = ["--host-memory=1024TiB", "--device-memory=" + ",".join(map(str, device_memory))]
    return ask("plan", request, *flags_for(request, PLACEMENT), *machine)


def answer(request: Message) -> Message:
    if request["quantity"] == "cache_bytes":
        return {"bytes": ask("estimate", request)["cache"]["total_bytes"]}
    if request["quantity"] == "device_bytes":
        return {"bytes": plan(request, [2**50])["pools"]["device"]["need_bytes"]}
    # A projector's compute buffer has no bound, so with one a plan that has room is `undecided`.
    verdict = plan(request, request["device_memory"])["verdict"]
    return {"fits": verdict == "fits" or (verdict == "undecided" and request["with"] is not None)}


if __name__ == "__main__":
    serve(HELLO, answer, refusals=(ValueError,))
