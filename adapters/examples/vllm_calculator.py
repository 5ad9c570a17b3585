#!/usr/bin/env python3
"""Right answers for vLLM, from loadproof: loadproof check --engine vllm --lasting -- python3 vllm_calculator.py"""

import json
import os
import subprocess

from serve import Message, serve


def plan(request: Message, device_memory: list[int]) -> Message:
    flags = {
        "max-model-len": request["context"] // request["parallel"],
        "max-num-batched-tokens": request["ubatch_size"],
        "kv-cache-dtype": request["cache_type_k"],
        "tensor-parallel-size": len(device_memory),
        "device-memory": ",".join(map(str, device_memory)),
    }
    line = [os.environ.get("LOADPROOF", "loadproof"), "plan", request["path"], "--json", "--engine", "vllm"]
    line += [f"--{name}={value}" for name, value in flags.items()]
    report: Message = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    if "refusal" in report:
        raise ValueError(report["refusal"]["message"])
    return report


def answer(request: Message) -> Message:
    if request["quantity"] == "fits":
        return {"fits": plan(request, request["device_memory"])["verdict"] == "fits"}
    figures = plan(request, [2**45])["vllm"]
    cache = figures["bytes_per_request"][0] * request["parallel"]
    return {"bytes": cache + (figures["stage_weight_bytes"][0] if request["quantity"] == "device_bytes" else 0)}


if __name__ == "__main__":
    claims = {"formats": ["safetensors"], "quantities": ["cache_bytes", "device_bytes", "fits"]}
    settings = ["context", "parallel", "ubatch_size", "cache_type_k", "cache_type_v"]
    serve({"name": "loadproof", **claims, "settings": settings}, answer, refusals=(ValueError,))
