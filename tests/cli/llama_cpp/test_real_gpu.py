"""Plans are held to what llama-server really took on an H100. bench/real-gpu.md has the method."""

import pytest
from program import ROOT, MiB, report

BARE_CONTEXT = 524 * MiB

# The shape, the flags, what the engine's allocations were charged, and NVML's peak.
RUNS = [
    ("llama", "-c 32768", 9091289805, 9711452160),
    ("llama", "-c 131072", 22073939923, 22692823040),
    ("llama", "-c 16384 -fa off", 8495707333, 9185067008),
    ("llama", "-c 4096 -nkvo", 4766904396, 5391319040),
    ("llama", "-c 4096 -ngl 28", 4551864161, 5183700992),
    ("qwen3moe", "-c 32768", 21774833138, 22466330624),
    ("qwen3moe", "-c 8192 -ncmoe 8 -ngl 99", 16437909435, 17135370240),
    ("qwen3moe", "-c 8192 --cpu-moe --load-mode none", 1949757211, 2671312896),
]


def plan_on(card, shape, flags):
    model = report("make", ROOT / f"corpus/rehearsed/{shape}.json", "model")["model"]
    return report("plan", "--gpu", card, "--host-memory", "120GiB", "--", "llama-server", "-m", model, *flags.split())


@pytest.mark.parametrize(("shape", "flags", "charged", "in_use"), RUNS)
def test_a_plan_is_just_above_the_real_peak(shape, flags, charged, in_use):
    plan = plan_on("h100", shape, flags)
    need = plan["pools"]["device"]["need_bytes"]
    assert charged <= need <= charged + 256 * MiB
    assert in_use <= need + plan["reserve_bytes"]


@pytest.mark.parametrize(("card", "context"), [("rtx3090", 264), ("rtx4090", 412), ("l40s", 573), ("rtx5090", 521)])
def test_a_reserve_holds_the_published_context_and_the_kernels_that_a_projector_loaded(card, context):
    kernels = 735 * MiB - BARE_CONTEXT
    assert plan_on(card, "llama", "-c 4096")["reserve_bytes"] >= context * MiB + kernels
