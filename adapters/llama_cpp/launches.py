"""Draws launches of llama-server, has llama.cpp itself run each plan's command, and compares what was allocated.

A trace is one JSON object: a model's case or outline, the machine, the flags, and each GPU's allocations at its peak.
"""

import json
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from drawn_models import draw_outline, draw_projector, is_drawn_as_keys
from sparse_gguf import Json, write_gguf

MIB = 2**20
COMPANIONS = ("draft", "projector")


@dataclass
class Loadproof:
    program: Path

    def report(self, command: str, *arguments: object) -> Json:
        words = [str(word) for word in (self.program, command, "--json", *arguments)]
        parsed: Json = json.loads(subprocess.run(words, capture_output=True, check=False).stdout)
        return parsed

    def plan(self, paths: list[str], trace: Json) -> Json:
        words = [*trace["machine"].split(), *trace["flags"].split(), "--host-memory", "8TiB"]
        beside = [word for path in paths[1:] for word in ("--with", path)]
        return self.report("plan", paths[0], *beside, "--engine", "llama.cpp", *words)

    def make(self, trace: Json, folder: Path) -> list[str]:
        """Gives the paths of the trace's model, and of its draft model or projector."""
        folder.mkdir()
        if "outline" in trace:
            model = write_gguf(folder / "model.gguf", trace["outline"])
        else:
            (folder / "case.json").write_text(json.dumps(trace["case"]))
            model = self.report("make", folder / "case.json", folder / "model")["model"]
        return [model, *(write_gguf(folder / f"{name}.gguf", trace[name]) for name in COMPANIONS if name in trace)]


def draw_flags(draw: random.Random, gpus: int, layers: int) -> str:
    """Each flag is mostly at its default, as in real launches, and then anything that people use."""

    def sometimes(one_in: int, *choices: str) -> str:
        return draw.choice(choices) if draw.randrange(one_in) == 0 else ""

    ubatch = draw.choice([512] * 5 + [128, 1024, 2048, 4096])
    shares = ",".join(str(draw.randint(1, 5)) for _ in range(gpus))
    types = [f"-ctk {name} -ctv {name}" for name in ("q8_0", "q8_0", "q4_0", "bf16", "f8_e4m3")] + ["-ctk q8_0"]

    # The CPU really works on the layers that stay with it, so those are few.
    on_gpus = max(0, layers - draw.randint(0, 5))
    words = [
        f"-c {draw.choice([2048, 4096, 4096, 6000, 8192, 8192, 16_384, 32_768])} -ub {ubatch} -b {max(ubatch, 2048)}",
        sometimes(4, "-np 1", "-np 2", "-np 3", "-np 8 -kvu"),
        sometimes(5, "-fa off") or sometimes(4, *types),
        sometimes(8, "--swa-full"),
        sometimes(2, f"-ngl {on_gpus}", f"-ncmoe {draw.randint(1, 40)}", "--fit", "--fit"),
        sometimes(3, f"-ts {shares}"),
    ]
    return " ".join(word for word in words if word)


def draw_case(draw: random.Random, loadproof: Loadproof, architecture: str, folder: Path) -> Json:
    size = draw.choice(["1B", "3B", "8B", "14B", "30B", "70B"])
    vocabulary = draw.choice([4096, 4096, 32_000])
    asked = ["--format", "gguf", "--architecture", architecture, "--parameters", size, "--vocabulary", vocabulary]
    loadproof.report("generate", folder, *asked, "--seed", draw.randrange(2**32))
    case: Json = json.loads(next(folder.rglob("case.json")).read_text())
    return case


def draw_launch(loadproof: Loadproof, lister: Path, architecture: str, seed: str, folder: Path) -> Json:
    """Gives a trace with no allocations yet."""
    draw = random.Random(f"{architecture} {seed}")
    if is_drawn_as_keys(architecture):
        trace = {"outline": draw_outline(draw, architecture, lister, folder / "keys.gguf")}
        keys = trace["outline"]["keys"]
    else:
        trace = {"case": draw_case(draw, loadproof, architecture, folder / "generated")}
        decoder = trace["case"]["decoder"]
        keys = {"block_count": len(decoder["blocks"]), "vocab_size": decoder["body"]["vocabulary"]}
    gpus = draw.choice([1, 1, 1, 1, 2, 2, 3, 4, 8])
    cards = draw.choices(["rtx3060", "rtx3090", "rtx4090", "rtx5090", "t4", "a100", "h100", "b200"], k=gpus)
    flags = draw_flags(draw, gpus, keys["block_count"])
    if "nextn_predict_layers" in keys and draw.randrange(2) == 0:
        flags += f" --spec-type draft-mtp --spec-draft-n-max {draw.choice([1, 3, 3, 8])}"
    elif draw.randrange(16) == 0:
        trace["draft"] = draw_outline(draw, "qwen3", lister, folder / "keys.gguf", {"vocab_size": keys["vocab_size"]})
    elif draw.randrange(24) == 0 and "outline" in trace:
        trace["projector"] = draw_projector(draw, keys["embedding_length"])
    return trace | {"machine": f"--gpu {','.join(cards)}", "flags": flags}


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


def rehearse(loadproof: Loadproof, server: Path, plan: Json, folder: Path) -> Json:
    """On cards with no end to their memory, so that a plan which is denied shows its allocations too."""
    command = [server, *plan["command"][1:], "--no-warmup", "--threads", "1"]
    trace = folder / "trace.json"
    sizes = ",".join(["4TiB"] * len(plan["launch"]["tensor_split"]))
    machine = [*plan["machine"].split(), "--device-memory", sizes]
    result = loadproof.report("rehearse", *machine, "--timeout", 6, "--trace", trace, "--", *command)
    # With no bound to hold, it is enough that it has loaded. Models of speech take no prompt of text.
    has_loaded = plan["unproven"] and result["context_tokens"]
    if result["verdict"] != "fits" and not has_loaded:
        return {"failure": result["reason"], "last_output": result["last_output"][-300:]}
    events = json.loads(trace.read_text())["traceEvents"]
    gpus = [
        {
            "peak_charged_bytes": device["peak_charged_bytes"],
            "pool_bytes": device["peak_pool_bytes"],
            "allocations": allocations_at_peak(events, track=2 + number),
        }
        for number, device in enumerate(result["devices"])
    ]
    return {"command": flags_in(plan["command"]), "gpus": gpus, "pinned_bytes": result["peak_pinned_bytes"]}


def flags_in(command: list[str]) -> str:
    """Without the files, whose folder is gone when the trace is replayed."""
    return " ".join(Path(word).name if word.endswith(".gguf") else word for word in command[3:])


def planned_again(loadproof: Loadproof, trace: Json, folder: Path) -> Json:
    """The server's flags are ours too, but for those that name a file or say what we always do."""
    flags = re.sub(r"--fit off|--spec-type draft-simple|(-md|-ngld|-devd|--mmproj) \S+", "", trace["command"])
    return loadproof.plan(loadproof.make(trace, folder), trace | {"flags": flags})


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
        if plan["unproven"]:
            continue
        taken = {"compute": sum(left.elements()), "scratch": gpu["pool_bytes"]}
        for purpose, seen in taken.items():
            bound = sum(each["bytes"] for each in planned if each["purpose"] == purpose)
            if seen > bound and not broken:
                broken.append(f"GPU {number}'s {purpose}: {seen / MIB:,.0f} MiB is over {bound / MIB:,.0f}")
        if gpu["peak_charged_bytes"] > plan["pools"][pool_name(number)]["need_bytes"] and not broken:
            broken.append(f"GPU {number}'s need is below its peak")
    pinned = plan["pools"]["pinned"]["need_bytes"]
    if trace["pinned_bytes"] > pinned and not plan["unproven"]:
        broken.append(f"pinned memory: {trace['pinned_bytes'] / MIB:,.0f} MiB is over {pinned / MIB:,.0f}")
    return broken


def is_close(plan: Json, trace: Json) -> bool:
    """Whether every GPU's need is within 3% or 256 MiB of its peak."""
    peaks = [gpu["peak_charged_bytes"] for gpu in trace["gpus"]]
    needs = [plan["pools"][pool_name(number)]["need_bytes"] for number in range(len(peaks))]
    return all(need - peak <= max(0.03 * peak, 256 * MIB) for need, peak in zip(needs, peaks, strict=True))
