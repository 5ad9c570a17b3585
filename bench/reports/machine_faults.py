"""Misreadings of the machine. Each starts from loadproof's own reading, so that nothing else is wrong."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from reduction import reduces
from serve import Message

HOST = "--quantity host_free_bytes"
DEVICE = "--quantity device_free_bytes"


def machine() -> Message:
    reading: Message = json.loads(subprocess.check_output([os.environ["LOADPROOF"], "machine", "--json"]))["machine"]
    return reading


def first_gpu(figure: str) -> int:
    return next((int(gpu[figure]) for gpu in machine()["devices"]), 0)


@reduces("FlashML-org/FreeToken/issues/333", HOST)
def ignores_cgroups(_request: Message) -> int:
    """takes `MemAvailable` for its own inside a container"""
    host = machine()["host"]
    with Path("/proc/meminfo").open() as lines:
        available = next(int(line.split()[1]) * 1024 for line in lines if line.startswith("MemAvailable"))
    return available if "cgroup" in host["free_limited_by"] else int(host["free_bytes"])


@reduces("unslothai/unsloth/pull/10704", HOST)
def cache_is_lost_to_one_pool(_request: Message) -> int:
    """takes CUDA's free figure for all that a GB10's one pool has, though its page cache would give way"""
    read = machine()
    return min([int(read["host"]["free_bytes"]), *(gpu["free_bytes"] for gpu in read["devices"] if read["unified"])])


@reduces("vllm-project/compressed-tensors/pull/605", HOST)
def shm_is_ram(_request: Message) -> int:
    """takes the host's memory and `/dev/shm` to be one size; here it reads the second for the first"""
    return min(int(machine()["host"]["free_bytes"]), shutil.disk_usage("/dev/shm").free)


@reduces("NVIDIA/NemoClaw/pull/11679", DEVICE)
def zero_is_unknown(_request: Message) -> int:
    """takes a GPU with nothing free for one that it could not read, and falls back to its total"""
    return first_gpu("free_bytes") or first_gpu("total_bytes")


@reduces("ggml-org/llama.cpp/issues/22592", DEVICE)
def unknown_is_the_hosts(_request: Message) -> int:
    """gives a GPU that tells no memory the host's"""
    told = subprocess.check_output(["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader"], text=True)
    read = machine()
    return first_gpu("free_bytes") if "MiB" in told or not read["devices"] else int(read["host"]["free_bytes"])
