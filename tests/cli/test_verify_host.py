import ctypes
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from program import BUILD, LOADPROOF, REGRESSIONS, GiB, MiB, report, run

SMALL = REGRESSIONS / "small-banks.json"
PINNED = 30 * (147_456 + 110_592)
HOST = ["--backend", "host", "--host-reserve", "256MiB"]

pytestmark = pytest.mark.skipif(
    0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 * MiB or resource.getpagesize() != 4096,
    reason="needs the right to lock 8 MiB, and 4 KiB pages",
)


@pytest.fixture
def model():
    return run("make", SMALL, "small").stdout.strip()


def test_the_kernel_shows_the_plan(model):
    result = report("verify", model, *HOST, "--pin-budget", PINNED)
    measured = result["measured"]
    assert (result["verdict"], result["backend"], measured["device_bytes"]) == ("host_confirmed", "host", None)
    assert (measured["pinned_bytes"], measured["vm_lck_bytes"], measured["registrations"]) == (PINNED, PINNED, 60)
    assert measured["pageable_bytes"] == PINNED // 3
    assert [phase["registrations"] for phase in result["phases"]] == [0, 0, 60, 60]


def test_staging_and_weights_on_the_host(model):
    result = report("verify", model, *HOST, "--pin-budget", "4MiB", "--staging-slots", 3, "--device", "none")
    measured = result["measured"]
    assert measured["pinned_bytes"] + measured["staging_bytes"] == result["pools"]["pinned"]["need_bytes"]
    assert measured["vm_lck_bytes"] + measured["pageable_bytes"] == result["pools"]["host"]["need_bytes"] > 50_000_000


@pytest.mark.parametrize("bug", ["plan_without_padding", "loader_skips_a_copy", "loader_wrong_offset"])
def test_planted_bugs_are_refuted(model, bug):
    assert report("verify", model, *HOST, "--pin-budget", "4MiB", "--planted", bug, exit=1)["verdict"] == "refuted"


def test_a_stated_size_cannot_exceed_the_machine():
    Path("t.json").write_text(
        '{"layer_table": 1, "hidden": 65536, "intermediate": 65536, "experts": 1024, "layer_count": 1,'
        ' "layers": [{"up": "F32", "down": "F32"}]}'
    )
    flags = ["--table", "t.json", "--backend", "host", "--host-memory", "100TiB", "--host-reserve", 0]
    result = report("verify", *flags, exit=1)
    assert (result["verdict"], result["measured"]) == ("does_not_fit", None)
    assert "can really give" in result["notes"][0]


def test_a_plan_with_nothing_on_the_host_proves_nothing(model):
    assert report("verify", model, *HOST, "--device-memory", "8GiB", exit=4)["verdict"] == "inconclusive"


def test_a_low_lock_limit_says_how_to_raise_it(model):
    def lose_the_right_to_lock():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65_536, 65_536))
        ctypes.CDLL(None).prctl(24, 14)  # PR_CAPBSET_DROP of CAP_IPC_LOCK, where there is one to drop.

    result = report("verify", model, *HOST, exit=4, preexec_fn=lose_the_right_to_lock)
    assert (result["verdict"], result["cause"], result["measured"]) == ("unavailable", "cannot_pin", None)
    assert "ulimit -l" in result["reason"]


def test_generated_plans_reach_the_edge_of_the_host():
    result = report("verify", "--generated", 8, "--seed", 3, *HOST, "--host-memory", "512MiB")
    assert [plan["verdict"] for plan in result["plans"]] == ["host_confirmed"] * 8
    (pool,) = [plan["pools"]["host"] for plan in result["plans"] if plan["edge"] == "host"]
    assert 0.99 * pool["room_bytes"] < pool["need_bytes"] <= pool["room_bytes"] == 256 * MiB


def test_plan_probes_the_host(model):
    available = int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) * 1024
    room = report("plan", model, "--device", "none", "--host-reserve", 0)["pools"]["host"]["room_bytes"]
    assert 0 < room < available + 2 * GiB


def test_a_build_without_the_toolkit_says_so(model):
    result = subprocess.run([BUILD / "loadproof_without_cuda", "verify", model], capture_output=True, text=True)
    assert (result.returncode, "without the CUDA Toolkit" in result.stdout) == (4, True)


def test_ctrl_c_is_no_pass():
    command = [LOADPROOF, "verify", "--generated", "100000", *HOST, "--host-memory", "512MiB"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    while "SigCgt:" in (status := Path(f"/proc/{process.pid}/status").read_text()):
        if int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGTERM - 1) & 1 or process.poll() is not None:
            break
        time.sleep(0.01)
    process.terminate()
    assert process.communicate()[0].endswith("inconclusive: interrupted\n")
    assert process.returncode == -signal.SIGTERM
