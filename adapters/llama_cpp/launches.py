"""Draws launches of llama-server, has llama.cpp itself run each plan's command, and compares what was allocated.

A trace is one JSON object: a model's case, the machine, the flags, and each GPU's allocations at its peak.
"""

import json
import random
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MIB = 2**20


@dataclass
class Loadproof:
    program: Path

    def report(self, command: str, *arguments: object) -> Json:
        words = [str(word) for word in (self.program, command, "--json", *arguments)]
        parsed: Json = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout)
        return parsed

    def plan(self, model: str, trace: Json) -> Json:
        words = [*trace["machine"].split(), *trace["flags"].split(), "--host-memory", "8TiB"]
        return self.report("plan", model, "--engine", "llama.cpp", *words)


def draw_flags(draw: random.Random, gpus: int) -> str:
    """Each flag is mostly at its default, as in real launches, and then anything that people use."""

    def sometimes(one_in: int, *choices: str) -> str:
        return draw.choice(choices) if draw.randrange(one_in) == 0 else ""

    ubatch = draw.choice([512] * 5 + [128, 1024, 2048, 4096])
    shares = ",".join(str(draw.randint(1, 5)) for _ in range(gpus))
    quantised = ["-ctk q8_0 -ctv q8_0", "-ctk q4_0 -ctv q4_0", "-ctk bf16 -ctv bf16", "-ctk q8_0"]
    words = [
        f"-c {draw.choice([1024, 2048, 4096, 4096, 6000, 8192])} -ub {ubatch} -b {max(ubatch, 2048)}",
        sometimes(4, "-np 1", "-np 2", "-np 3", "-np 8 -kvu"),
        sometimes(5, "-fa off") or sometimes(4, *quantised),
        sometimes(8, "--swa-full"),
        sometimes(2, f"-ngl {draw.randint(0, 40)}", f"-ncmoe {draw.randint(1, 40)}", "--fit", "--fit"),
        sometimes(3, f"-ts {shares}"),
    ]
    return " ".join(word for word in words if word)


def draw_launch(loadproof: Loadproof, architecture: str, seed: int, folder: Path) -> tuple[str, Json]:
    """Gives the model's path, and a trace with no allocations yet."""
    draw = random.Random(f"{architecture} {seed}")
    size = draw.choice(["1B", "3B", "8B", "14B", "30B", "70B"])
    vocabulary = draw.choice([4096, 4096, 32_000])
    asked = ["--format", "gguf", "--architecture", architecture, "--parameters", size, "--vocabulary", vocabulary]
    (generated,) = loadproof.report("generate", folder, *asked, "--seed", draw.randrange(2**32))["models"]
    gpus = draw.choice([1, 1, 1, 1, 2, 2, 3, 4, 8])
    cards = draw.choices(["rtx3060", "rtx3090", "rtx4090", "rtx5090", "t4", "a100", "h100", "b200"], k=gpus)
    case = json.loads(next(folder.rglob("case.json")).read_text())
    return generated["model"], {"case": case, "machine": f"--gpu {','.join(cards)}", "flags": draw_flags(draw, gpus)}


def allocations_at_peak(events: list[Json], track: int) -> list[int]:
    """Without the pool's, which grows in pieces."""
    live: dict[int, int] = {}
    largest: list[int] = []
    for event in events:
        if event["pid"] != track or event["name"] == "virtual_memory" or event["ph"] not in "be":
            continue
        if event["ph"] == "e":
            del live[event["id"]]
            continue
        live[event["id"]] = event["args"]["bytes"]
        largest = max(largest, list(live.values()), key=sum)
    return sorted(largest, reverse=True)


def rehearse(loadproof: Loadproof, server: Path, model: str, plan: Json, folder: Path) -> Json:
    """On cards with no end to their memory, so that a plan which is denied shows its allocations too."""
    command = [server, "-m", "{}", *plan["command"][3:], "--no-warmup", "--ctx-checkpoints", "0"]
    trace = folder / "trace.json"
    sizes = ",".join(["4TiB"] * len(plan["launch"]["tensor_split"]))
    machine = [*plan["machine"].split(), "--device-memory", sizes]
    result = loadproof.report("rehearse", model, *machine, "--timeout", 8, "--trace", trace, "--", *command)
    if result["verdict"] != "fits":
        return {"failure": result["reason"], "last_output": result["last_output"][-600:]}
    events = json.loads(trace.read_text())["traceEvents"]
    gpus = [
        {
            "peak_charged_bytes": device["peak_charged_bytes"],
            "pool_bytes": device["peak_pool_bytes"],
            "allocations": allocations_at_peak(events, track=2 + number),
        }
        for number, device in enumerate(result["devices"])
    ]
    return {"command": " ".join(plan["command"][3:]), "gpus": gpus, "pinned_bytes": result["peak_pinned_bytes"]}


def pool_name(gpu: int) -> str:
    return f"device{gpu or ''}"


def broken_rules(plan: Json, trace: Json) -> list[str]:
    """Each exact allocation must be there to the byte, and what is left must be within its bound."""
    broken = []
    for number, gpu in enumerate(trace["gpus"]):
        planned = [each for each in plan["allocations"] if each["pool"] == pool_name(number)]
        left = Counter(gpu["allocations"])
        for allocation in (each for each in planned if each["certainty"] == "exact"):
            if left[allocation["bytes"]] == 0:
                broken.append(
                    f"GPU {number}'s {allocation['name']}: none of {gpu['allocations']} is {allocation['bytes']}"
                )
            left -= Counter([allocation["bytes"]])
        taken = {"compute": sum(left.elements()), "scratch": gpu["pool_bytes"]}
        for purpose, seen in taken.items():
            bound = sum(each["bytes"] for each in planned if each["purpose"] == purpose)
            if seen > bound and not broken:
                broken.append(f"GPU {number}'s {purpose}: {seen / MIB:,.0f} MiB is over {bound / MIB:,.0f}")
        if gpu["peak_charged_bytes"] > plan["pools"][pool_name(number)]["need_bytes"] and not broken:
            broken.append(f"GPU {number}'s need is below its peak")
    pinned = plan["pools"]["pinned"]["need_bytes"]
    if trace["pinned_bytes"] > pinned:
        broken.append(f"pinned memory: {trace['pinned_bytes'] / MIB:,.0f} MiB is over {pinned / MIB:,.0f}")
    return broken


def is_close(plan: Json, trace: Json) -> bool:
    """Whether every GPU's need is within 3% or 256 MiB of its peak."""
    peaks = [gpu["peak_charged_bytes"] for gpu in trace["gpus"]]
    needs = [plan["pools"][pool_name(number)]["need_bytes"] for number in range(len(peaks))]
    return all(need - peak <= max(0.03 * peak, 256 * MIB) for need, peak in zip(needs, peaks, strict=True))
