#!/usr/bin/env python3
"""Times loadproof beside its peers, and rewrites the speed tables of docs/results.md."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, Report, hardware, install, loadproof, peers, publish, release_0_2, report, table
from workloads import write_kimi, write_qwen

Command = list[str | Path]
VOCABULARIES = {"Qwen3.5": "qwen35", "Llama 3": "llama-bpe", "Gemma 4": "gemma-4"}


@dataclass
class Cost:
    milliseconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.milliseconds:,.1f} ms, {self.mebibytes:,.1f} MiB"


def seconds_of(command: Command, check: bool = True) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=check)
    return time.perf_counter() - start


def peak_mebibytes_of(command: Command) -> float:
    # Not wait4: a child that Python starts inherits Python's peak.
    return int(subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True).stderr) / 1024


def costs_of(commands: list[Command], rounds: int) -> list[Cost]:
    """They take turns, so that a noisy moment falls on all alike."""
    peaks = [peak_mebibytes_of(command) for command in commands]
    times = zip(*([seconds_of(command) for command in commands] for _ in range(rounds)), strict=True)
    return [Cost(1000 * statistics.median(each), peak) for each, peak in zip(times, peaks, strict=True)]


def compared(name: str, peer_name: str, peer: Command, models: list[Path], rounds: int) -> list[str]:
    """A second model is ten times the size of the first."""
    assert report("estimate", models[0])["tensor_bytes"] is not None, "the headers must be read"
    estimates: list[Command] = [[loadproof(), "estimate", "--json", model] for model in models]
    theirs, ours, *larger = costs_of([[*peer, models[0]], *estimates], rounds)
    growth = "".join(
        f"{large.milliseconds / ours.milliseconds:.1f}× the time, {large.mebibytes / ours.mebibytes:.1f}× the memory"
        for large in larger
    )
    return [name, str(ours), f"{peer_name}: {theirs}", f"**{theirs.milliseconds / ours.milliseconds:.1f}×**", growth]


def estimator_table(folder: Path) -> str:
    home = peers("peers", "vocabularies")
    ggml, reader = home / "llama.cpp", folder / "ggml_reader"
    link = [f"-I{ggml}/include", f"-L{ggml}/lib", f"-Wl,-rpath,{ggml}/lib", "-lggml-base"]
    subprocess.run(["cc", "-O2", ROOT / "bench/peers/ggml_reader.c", "-o", reader, *link], check=True)
    safe_open: Command = [home / "peers/bin/python", ROOT / "bench/peers/safe_open.py"]
    kimi = [write_kimi(folder / "kimi"), write_kimi(folder / "kimi-10", 10)]
    qwen = [write_qwen(folder / "qwen.gguf"), write_qwen(folder / "qwen-10.gguf", 10)]
    rows = [
        compared(f"{name}'s vocabulary", "ggml", [reader], [home / f"vocabularies/models/ggml-vocab-{file}.gguf"], 151)
        for name, file in VOCABULARIES.items()
    ]
    rows.append(compared("Qwen3.5-35B shape", "ggml", [reader], qwen, rounds=51))
    rows.append(compared("Kimi-K2 shape", "`safe_open`", safe_open, kimi, rounds=21))
    return table(("File", "loadproof", "Peer", "Faster by", "At ten times the size"), rows)


def remote_time(folder: Path) -> str:
    sys.path.append(str(ROOT / "adapters"))
    from loopback_hub import LoopbackHub

    hub = LoopbackHub(latency=0.05)
    hub.folder = folder
    os.environ |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": "unused", "no_proxy": "*"}
    assert report("estimate", "hf:owner/name")["files"] == report("estimate", folder)["files"]
    seconds = statistics.median(seconds_of([loadproof(), "estimate", "hf:owner/name"]) for _ in range(5))
    return f"From a loopback Hub with 50 ms of latency, the Kimi-K2 shape takes **{seconds:.2f} s**."


def check_rates() -> str:
    cases = report("check", "--cases", 1000)["cases"]
    check: Command = [loadproof(), "check", "--in-memory", "--cases", "1000", "--jobs"]
    # The control: cores that share a host slow each other down, whatever runs on them.
    side_by_side: Command = ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *check, "1"]
    one, two, apart = (cost.milliseconds for cost in costs_of([[*check, "1"], [*check, "2"], side_by_side], rounds=5))
    return (
        f"`check --in-memory` runs **{1000 * cases / one:,.0f} cases a second** on one core, and {one / two:.2f} times "
        f"that on two.\nTwo separate runs side by side reach {2 * one / apart:.2f} times."
    )


def beside_the_last_release(folder: Path) -> str:
    """On the laws and the planted bugs that both have."""
    programs = [release_0_2(), loadproof()]

    def answer(program: Path, *words: str) -> Report:
        parsed: Report = json.loads(subprocess.run([program, *words, "--json"], capture_output=True).stdout)
        return parsed

    def seconds_for(*words: str | Path) -> list[float]:
        return [seconds_of([program, "check", "--jobs", "1", *words], check=False) for program in programs]

    laws = [law["name"] for law in answer(programs[0], "check", "--cases", "1")["properties"]]
    by_law = [seconds_for("--in-memory", "--cases", "2000", "--only", law) for law in laws]
    rates = [2000 * len(laws) / sum(seconds) for seconds in zip(*by_law, strict=True)]

    old, new = ({bug["name"] for bug in answer(each, "check", "--list-planted")["planted_bugs"]} for each in programs)
    by_run = [
        seconds_for("--planted", bug, "--seed", seed, "--fail-fast", "--out", folder / "findings")
        for bug in sorted(old & new)
        for seed in "12"
    ]
    medians, totals = ([total(seconds) for seconds in zip(*by_run, strict=True)] for total in (statistics.median, sum))
    rows = [
        [f"Cases a second on its {len(laws)} laws, each run alone", *(f"{rate:,.0f}" for rate in rates)],
        [f"Median time to catch and shrink one of {len(old & new)} planted bugs", *(f"{x:.3f} s" for x in medians)],
        ["The same for all of them, under two seeds", *(f"{total:.0f} s" for total in totals)],
    ]
    return table(("On one core", "Release 0.2", "This release"), rows)


def longest_wait_to_stop(command: Command, seconds: float) -> float:
    waits = []
    for share in (0.1, 0.3, 0.5, 0.7):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            time.sleep(share * seconds)
            start = time.perf_counter()
            process.terminate()
        waits.append(time.perf_counter() - start)
    return max(waits)


def large_model_table(folder: Path) -> str:
    """The estimator that is shrunk on leaves a shard out."""
    estimator = [
        "sh",
        "-c",
        'stat -L -c %s "$1"/*.safetensors | sed 1d | awk \'{s += $1} END {printf "%.0f", s}\'',
        "sh",
    ]
    rows = []
    for scale in (1, 5):
        model, case = write_kimi(folder / f"large-{scale}", scale), folder / f"large-{scale}.json"
        capture: Command = [loadproof(), "capture", model, case]
        shrink: Command = [loadproof(), "shrink", case, "--out", folder / f"shrunk-{scale}", "--", *estimator, "{}"]
        row = [f"{len(json.loads((model / 'model.safetensors.index.json').read_text())['weight_map']):,}"]
        for command in (capture, shrink):
            timed = subprocess.run(["time", "-q", "-f", "%e %M", *command], capture_output=True, check=False)
            seconds, kibibytes = map(float, timed.stderr.split()[-2:])
            row.append(f"{seconds:.1f} s, {kibibytes / 1024:,.0f} MiB")
        rows.append([*row, f"{longest_wait_to_stop(shrink, seconds):.2f} s"])
    return table(("Tensors", "`capture`", "`shrink`", "SIGTERM stops `shrink` within"), rows)


if __name__ == "__main__":
    install("bench")
    with tempfile.TemporaryDirectory() as scratch:
        parts = [estimator_table(Path(scratch)), remote_time(Path(scratch, "kimi"))]
        parts += [check_rates(), beside_the_last_release(Path(scratch)), large_model_table(Path(scratch))]
        publish("docs/results.md", "speed", "\n\n".join(parts) + f"\n\nHardware: {hardware()}.")
