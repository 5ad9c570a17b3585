"""`machine`, its file, and the host of a rehearsal."""

import getpass
import json
import os
import socket
from pathlib import Path

import pytest
from program import LOADPROOF, GiB, MiB, refusal, report, run
from rehearsals import needs_virtual_gpus, python, rehearse, rehearse_python, twin_of

pytestmark = needs_virtual_gpus

CARD = {"name": "NVIDIA GeForce RTX 4090", "free_bytes": 20 * GiB, "total_bytes": 24 * GiB}
HOST = {"free_bytes": 30 * GiB, "total_bytes": 32 * GiB}


def machine_file(**changes):
    machine = {"os": "linux", "unified": False, "host": HOST, "devices": [CARD]} | changes
    Path("machine.json").write_text(json.dumps({"loadproof_machine": 1, "machine": machine}))
    return "machine.json"


def printed_on(flags, *command):
    return rehearse(*flags, "--", *command, verdict="inconclusive")["last_output"].strip()


def pools_of(*words, exit=0):
    return report("plan", *words, exit=exit)["pools"]


def test_this_machine_is_saved_with_no_name_in_it_and_nothing_is_replaced():
    shown = report("machine", "saved.json")["machine"]
    text = Path("saved.json").read_text()
    assert json.loads(text) == {"loadproof_machine": 1, "machine": shown}
    assert 0 < shown["host"]["free_bytes"] <= shown["host"]["total_bytes"]
    assert not any(f'"{name}' in text for name in (socket.gethostname(), getpass.getuser())) and "/" not in text
    assert "exists" in refusal("saved.json", command="machine")["message"]
    assert Path("saved.json").read_text() == text


@pytest.mark.parametrize("gpus", ["rtx3090,rtx3060", "gb10"])
@pytest.mark.parametrize("engine", ["llama.cpp", "banks"])
def test_a_saved_machine_plans_as_that_machine_does(gpus, engine):
    plan = [twin_of("llama"), "--engine", engine, "--context", 8192]
    script = '"$0" machine saved.json > /dev/null && "$0" plan --json "$@" > there.json'
    printed_on(["--gpu", gpus, "--host-memory", "40GiB"], "sh", "-c", script, LOADPROOF, *plan)
    there = json.loads(Path("there.json").read_text())
    assert there["verdict"] == "fits" and pools_of(*plan, "--machine", "saved.json") == there["pools"]


def test_a_stated_flag_outranks_the_file():
    plan = [twin_of("llama"), "--machine", machine_file(), "--reserve", 0, "--host-reserve", 0, "--engine", "banks"]

    def rooms(*flags):
        pools = pools_of(*plan, *flags)
        return [pools[name]["room_bytes"] // GiB for name in ("device", "host")]

    assert rooms() == [20, 30]
    assert rooms("--host-memory", "9GiB") == [20, 9]
    assert rooms("--device-memory", "40GiB") == [40, 30]
    assert rooms("--gpu", "h100") == [79, 30]
    assert "one size for each" in run("plan", *plan, "--device-memory", "8GiB,8GiB", exit=2).stderr


def test_what_a_file_lacks_is_not_taken_from_this_machine():
    model = twin_of("llama")
    assert "no GPU" in run("plan", model, "--machine", machine_file(devices=[]), exit=2).stderr
    assert "not among 1 GPU" in run("plan", model, "--machine", machine_file(), "--device", 1, exit=2).stderr
    assert report("plan", model, "--machine", machine_file(host={}), "-c", 4096, exit=4)["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"host": {"free_byte": 1}}, "unknown field"),
        ({"host": HOST | {"free_bytes": 33 * GiB}}, "more than its total"),
        ({"host": {"free_bytes": -1}}, "whole number"),
        ({"host": {"free_bytes": "30GiB"}}, "whole number"),
        ({"devices": [CARD | {"name": "Unheard of"}]}, "compute_capability"),
        ({"devices": [{"name": "h100", "total_bytes": 1}]}, "free_bytes"),
        ({"devices": [CARD] * 2, "unified": True}, "exactly one device"),
        ({"os": "plan9"}, '"os"'),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(changes, cause):
    refused = refusal(twin_of("llama"), "--machine", machine_file(**changes), command="plan")
    assert refused["file"] == "machine.json" and cause in refused["message"]


def test_a_captured_case_carries_the_machine():
    run("capture", twin_of("llama"), "report.json", "--context", 8192, "--machine", machine_file())
    Path("machine.json").unlink()
    case = json.loads(Path("report.json").read_text())
    assert case["serving"]["device_memory"] == [20 * GiB]
    laws = report("replay", "report.json")["replayed"][0]["laws"]
    assert any(law.startswith("llama_cpp.") for law in laws)


def test_the_engine_sees_the_saved_machine():
    flags = ["--machine", machine_file(os="wsl")]
    script = (
        "getconf _PHYS_PAGES; uname -r; cd /proc && grep Available meminfo; nvidia-smi --query-gpu=name --format=csv"
    )
    pages, release, available, _, name = printed_on(flags, "sh", "-c", script).splitlines()
    assert int(pages) * os.sysconf("SC_PAGE_SIZE") == 32 * GiB and int(available.split()[1]) * 1024 == 30 * GiB
    assert "microsoft" in release and name == CARD["name"]
    rehearse(*flags, "--", *python("allocate(21 * 1024 * MiB)"), verdict="out_of_memory")


PRIVATE = "import mmap; kept = mmap.mmap(-1, {} * MiB, mmap.MAP_PRIVATE); allocate(1); time.sleep(1)"
PINNED = "allocate(1), allocate({} * MiB, 'cudaMallocHost')"
SHARED = "import mmap; kept = mmap.mmap(-1, {} * MiB); allocate(1); time.sleep(1)"
FORKED = PRIVATE + "; os.wait() if os.fork() else (time.sleep(0.5), os._exit(0))"
MANAGED = "allocate((1024 + {}) * MiB, 'cudaMallocManaged', 1)"
REGISTERED = """
    import mmap
    kept = mmap.mmap(-1, {0} * MiB, mmap.MAP_PRIVATE)
    start = c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(kept)))
    allocate(1), time.sleep(0.3), cuda.cudaHostRegister(start, size({0} * MiB), 0), time.sleep(0.3)
"""


@pytest.mark.parametrize(
    "program",
    [PRIVATE, SHARED, FORKED, PINNED, MANAGED, REGISTERED],
    ids=["private", "shared", "forked", "pinned", "managed", "registered"],
)
def test_the_host_holds_what_is_private_or_pinned_and_counts_it_once(program):
    host = rehearse_python(program.format(900), "--host-memory", "1GiB")["host"]
    assert 900 * MiB <= host["need_bytes"] < 960 * MiB and host["free_bytes"] == GiB
    refused = rehearse_python(program.format(1100), "--host-memory", "1GiB", verdict="out_of_memory")
    assert "of the host's memory" in refused["reason"]


def test_a_limit_on_addresses_leaves_a_rehearsal_open():
    flags = ["--machine", machine_file(host=HOST | {"address_limit_bytes": 30 * GiB})]
    assert "ulimit -v" in rehearse(*flags, "--", *python("allocate(1)"), verdict="inconclusive")["reason"]


def test_a_program_can_set_its_own_limits_and_signal_its_own_group():
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_MEMLOCK, resource.getrlimit(resource.RLIMIT_MEMLOCK))
        resource.setrlimit(resource.RLIMIT_DATA, (2**33, 2**33))
        assert resource.getrlimit(resource.RLIMIT_DATA)[0] == 2**33
        os.killpg(os.getpid(), 0), allocate(1)
    """
    rehearse_python(program, "--host-memory", "1GiB")


def test_the_rehearsal_that_settles_a_plan_is_on_its_machine():
    flags = [
        "--machine",
        machine_file(devices=[CARD | {"name": "h100"}, CARD]),
        "--device",
        1,
        "--host-memory",
        "20GiB",
    ]
    run("generate", "made", "--format", "gguf", "--architecture", "rwkv7")
    words = report("plan", next(Path("made").glob("*/checkpoint")), "-c", 512, *flags, exit=4)["rehearse"]
    result = rehearse(*words[3 : words.index("--")], "--", *python("allocate(1)"))
    assert ([gpu["name"] for gpu in result["devices"]], result["host"]["free_bytes"]) == ([CARD["name"]], 20 * GiB)


def test_addresses_that_are_only_set_aside_are_not_a_need():
    program = """
        import mmap, threading
        kept = mmap.mmap(-1, 8192 * MiB, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
        for _ in range(100): threading.Thread(target=time.sleep, args=[0.5]).start()
        allocate(1)
    """
    rehearse_python(program, "--host-memory", "128MiB")


def test_a_gb10_is_one_pool_and_its_host_shows_what_the_gpu_took():
    program = """
        import mmap
        def available(): return int(open("/proc/meminfo").read().split()[7]) * 1024
        before = available()
        allocate(5 * 1024 * MiB)
        assert before - available() == 5 * 1024 * MiB
        kept = mmap.mmap(-1, int(sys.argv[1]) * 1024 * MiB, mmap.MAP_PRIVATE)
        time.sleep(1)
    """
    words = ["--gpu", "gb10", "--host-memory", "8GiB", "--", *python(program)]
    rehearse(*words, 2)
    assert "one pool" in rehearse(*words, 4, verdict="out_of_memory")["reason"]


def test_nvidia_smi_prints_what_nvml_says_and_a_form_that_it_lacks_is_unavailable():
    flags = ["--device-memory", "2GiB,1GiB"]
    query = ["nvidia-smi", "--query-gpu=index,memory.free", "--format"]
    assert printed_on(flags, *query, "csv") == "index, memory.free [MiB]\n0, 2048 MiB\n1, 1024 MiB"
    assert printed_on(flags, *query, "csv,noheader,nounits", "-i", 1) == "1, 1024"
    assert "<total>1024 MiB</total>" in printed_on(flags, "nvidia-smi", "-q", "-x", "--id=1")
    assert printed_on(["--gpu", "gb10"], *query, "csv,noheader") == "0, [N/A]"
    assert "Total : 1024 MiB" in printed_on(flags, "nvidia-smi", "-q", "-d", "MEMORY")
    assert printed_on(flags, "nvidia-smi", "--query-gpu=display_active", "--format=csv,noheader", "-i", 0) == "[N/A]"
    assert "nvidia-smi dmon" in rehearse(*flags, "--", "nvidia-smi", "dmon", verdict="unavailable")["reason"]


def test_a_host_that_cannot_be_shown_is_never_the_real_one():
    inner = [LOADPROOF, "rehearse", "--gpu", "t4", "--host-memory", "1GiB", "--", "touch", "ran"]
    said = printed_on(["--gpu", "t4", "--host-memory", "9GiB"], *inner)
    assert "unavailable: no virtual host can be set up, since another program" in said and not Path("ran").exists()
