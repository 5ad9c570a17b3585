#!/usr/bin/env python3
"""A right answer to every question, from loadproof itself: loadproof check --lasting -- python3 serving.py"""

import json
import os
import subprocess

from serve import Message, serve

FLAGS = ("context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v", "spec_type")


def ask(command: str, request: Message, *more: str) -> Message:
    words = [f"--{name.replace('_', '-')}={request[name]}" for name in FLAGS]
    program = os.environ.get("LOADPROOF", "loadproof")
    line = [program, command, request["path"], "--json", "--engine", "llama.cpp", *words, *more]
    report: Message = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    if "refusal" in report:
        raise ValueError(report["refusal"]["message"])
    return report


def plan(request: Message, device_memory: list[int]) -> Message:
    return ask("plan", request, "--host-memory=1024TiB", "--device-memory=" + ",".join(map(str, device_memory)))


def answer(request: Message) -> Message:
    if request["quantity"] == "cache_bytes":
        return {"bytes": ask("estimate", request)["cache"]["total_bytes"]}
    if request["quantity"] == "device_bytes":
        return {"bytes": plan(request, [2**50])["pools"]["device"]["need_bytes"]}
    return {"fits": plan(request, request["device_memory"])["verdict"] == "fits"}


if __name__ == "__main__":
    claims = {"formats": ["gguf", "safetensors"], "quantities": ["cache_bytes", "device_bytes", "fits"]}
    serve({"name": "loadproof", **claims, "settings": FLAGS}, answer, refusals=(ValueError,))
