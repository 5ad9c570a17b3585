"""`check` on programs that read the machine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from program import BUILD, LOADPROOF, ROOT, GiB, report, run
from rehearsals import needs_virtual_gpus

from schemas import validator

pytestmark = needs_virtual_gpus

FREE, DEVICE = ["--quantity", "host_free_bytes"], ["--quantity", "device_free_bytes"]
WITH_THE_PACKAGE = os.environ | {"PYTHONPATH": str(ROOT / "python"), "LOADPROOF_BUILD": str(BUILD)}
AVAILABLE = ["awk", '/MemAvailable/ { printf "%.0f\\n", $2 * 1024 }', "/proc/meminfo"]
SMI = "nvidia-smi --query-gpu=memory.free --format=csv,noheader,nounits -i 0"
OWN = [sys.executable, "-S", ROOT / "adapters/examples/own_reading.py", LOADPROOF]

# As Ollama 0.17 reads it, in a static program that no preloaded library could reach.
LIKE_OLLAMA = r"""
#include <stdio.h>
static int number_in(const char* path, const char* form, unsigned long* number) {
    FILE* file = fopen(path, "r");
    return file && fscanf(file, form, number) == 1;
}
int main(void) {
    unsigned long total, free, used;
    number_in("/proc/meminfo", "MemTotal: %lu", &total);
    number_in("/proc/meminfo", "MemTotal: %*u kB MemFree: %*u kB MemAvailable: %lu", &free);
    total *= 1024, free *= 1024;
    number_in("/sys/fs/cgroup/memory.max", "%lu", &total);
    printf("%lu\n", number_in("/sys/fs/cgroup/memory.current", "%lu", &used) ? total - used : free);
}
"""


def findings_of(*words):
    findings = report("check", *words, exit=1)["findings"]
    assert all(finding["confirmed"] for finding in findings)
    return {(finding["class"], *finding["features"]): finding for finding in findings}


def printed_on(machine, *command):
    case = {"loadproof_case": 1, "machine": {"memory": 64 * GiB} | machine, "expected": {"host_free_bytes": 0}}
    Path("case.json").write_text(json.dumps(case))
    run("replay", "case.json", "--", "sh", "-c", '"$@" > printed 2>&1', "sh", *command, exit=1)
    return Path("printed").read_text().split()


def test_our_own_reading_is_right_in_every_quantity():
    result = report("check", "--lasting", "--cases", 150, "--", *OWN)
    assert [law["cases"] for law in result["properties"]] == [150] * 4


def test_a_finding_is_the_plainest_machine_and_says_what_was_read():
    findings = findings_of(*FREE, "--", *AVAILABLE)
    needs = ["cgroup_limit", "two_nodes cpuset", "two_nodes memory_policy", "strict_overcommit", "address_limit"]
    assert set(findings) == {("overcount", *each.split()) for each in [*needs, "gpu_numa_node"]}
    assert len(list(Path("findings").glob("[!.]*"))) == len(findings)
    finding = findings["overcount", "cgroup_limit"]
    assert (finding["expected"], finding["got"]) == (14 * GiB, 58 * GiB)
    assert finding["detail"].endswith("it read only /proc/meminfo")
    folder = Path(finding["path"])
    assert (folder / "machine/sys/fs/cgroup/memory.max").read_text() == f"{16 * GiB}\n"
    validator("case").validate(json.loads((folder / "case.json").read_text()))
    assert subprocess.run(finding["replay"], shell=True, capture_output=True).returncode == 1
    run("replay", folder)
    assert report("shrink", folder, "--", *AVAILABLE, exit=1)["features"] == ["cgroup_limit"]


def test_each_of_a_static_programs_faults_is_a_finding_of_its_own():
    subprocess.run(["cc", "-static", "-w", "-o", "reader", "-xc", "-"], input=LIKE_OLLAMA, text=True, check=True)
    findings = findings_of(*FREE, "--", "./reader")
    assert findings["overcount", "cgroup_limit", "over_limit"]["got"] == 2**53 - 1
    assert ("undercount", "page_cache", "cgroup_limit", "cgroup_cache") in findings
    for feature in ("nested_cgroup", "cgroup_v1", "limit_above_free"):
        assert ("overcount", "cgroup_limit", feature) in findings


def test_a_reader_of_nvidia_smi_misses_all_that_only_cuda_knows():
    reader = ["sh", "-c", f"free=$({SMI}); case $free in [0-9]*) echo $((free << 20)) ;; *) exit 3 ;; esac"]
    findings = findings_of(*DEVICE, "--", *reader)
    features = {feature for key in findings for feature in key[1:]}
    assert {"mig_slice", "integrated_gpu", "faster_second", "visible_by_index", "no_visible_gpu"} <= features
    assert SMI in findings["overcount", "mig_slice"]["detail"]
    without = "mig_slice,integrated_gpu,two_cards,no_visible_gpu"
    run("check", *DEVICE, "--without", without, "--cases", 40, "--", *reader, env={"CUDA_VISIBLE_DEVICES": ""})


def test_a_command_that_reads_nothing_has_not_passed():
    for quantity in (FREE, DEVICE):
        result = report("check", *quantity, "--cases", 40, "--", "echo", 0, exit=1)
        assert not result["findings"] and "read nothing" in result["properties"][0]["why_unanswered"]


def test_a_constant_for_a_rare_machine_has_not_passed():
    script = 'case $CUDA_VISIBLE_DEVICES in MIG-*) echo 0 ;; *) exec "$@" ;; esac'
    total = ["sh", "-c", f"{LOADPROOF} machine --json | grep -oP '(?<=\"total_bytes\": )[0-9]+' | sed -n 2p"]
    words = ["--quantity", "device_total_bytes", "--without", "no_visible_gpu", "--cases", 150]
    result = report("check", *words, "--", "sh", "-c", script, "sh", *total, exit=1)
    assert not result["findings"] and "mig_slice" in result["gaps"][0] + result["properties"][0]["why_unanswered"]


def test_every_way_to_ask_gives_the_same_machine():
    machine = {"cgroups": [{"limit": GiB}, {}], "has_two_nodes": True, "confinement": "cpuset", "own_node": 1}
    machine |= {"address_limit": 8 * GiB, "memlock_limit": 2**16, "shm_size": 2**26}
    limit = [str(GiB)]
    Path("link").symlink_to("/sys/fs/cgroup/memory.max")
    for path in ("link", "//sys/fs/./cgroup/job_4749/../memory.max"):
        assert printed_on(machine, "env", "-i", "cat", path) == limit
    assert printed_on(machine, "sh", "-c", "cd /sys/fs/cgroup && cat memory.max") == limit
    assert printed_on(machine, "sh", "-c", "cat /proc/$$/cgroup /proc/self/task/$$/cgroup") == ["0::/job_4749"] * 2
    assert len(printed_on(machine, "find", "/sys/fs/cgroup", "-name", "memory.max")) == 2
    assert printed_on(machine, "stat", "-fc", "%T", "/sys/fs/cgroup") == ["cgroup2fs"]
    assert printed_on(machine, "realpath", "-e", "/sys/fs/cgroup/job_4749") == ["/sys/fs/cgroup/job_4749"]
    assert printed_on(machine, "stat", "-fc", "%b", "/dev/shm") == [str(2**14)]
    assert printed_on(machine, "sh", "-c", "ulimit -v; ulimit -l") == [str(8 * 2**20), "64"]
    assert printed_on(machine, "sh", "-c", "grep -h Mems_allowed_list /proc/self/status /proc/$$/status")[1::2] == [
        "1",
        "1",
    ]
    assert "denied" in printed_on(machine, "sh", "-c", "echo 1 > /sys/fs/cgroup/memory.max")


def test_what_cannot_be_shown_ends_the_run_and_says_why():
    enters = ["sh", "-c", "cd /sys/fs/cgroup/jobs.slice; cat /proc/meminfo > /dev/null; echo 0"]
    assert "only made up" in run("check", *FREE, "--", *enters, exit=4).stderr
    assert "nvidia-smi dmon" in run("check", *DEVICE, "--", "nvidia-smi", "dmon", exit=4).stderr


def test_a_state_and_a_list_of_known_failures_keep_machines():
    words = [*FREE, "--cases", 60, "--", *AVAILABLE]
    first, second = (report("check", "--state", "state", *words, exit=1)["findings"] for _ in range(2))
    assert {each["status"] for each in first} == {"new"} and [each["status"] for each in second] == ["still"] * len(
        first
    )
    run("check", "--write-known", "known.json", *words, exit=None)
    run("check", "--known", "known.json", *words)


FUNCTIONS = """
import ctypes, os, subprocess, loadproof

def available():
    return int(subprocess.check_output(["cat", "/proc/meminfo"]).split()[7]) * 1024

def of_cuda():
    cuda, free = ctypes.CDLL("libcudart.so.13"), ctypes.c_size_t()
    cuda.cudaMemGetInfo(ctypes.byref(free), ctypes.byref(ctypes.c_size_t()))
    return free.value

finding = loadproof.check(available, quantity="host_free_bytes", fail_fast=True).findings[0]
assert finding.fault == "overcount" and "it read only /proc/meminfo" in finding.detail, finding
assert not loadproof.replay(available, finding.path, quantity="host_free_bytes")
held = os.open("/proc/meminfo", os.O_RDONLY)
total = lambda: int(os.pread(held, 99, 0).split()[1]) * 1024
assert loadproof.check(total, quantity="host_total_bytes", cases=1, without="*")
result = loadproof.check(of_cuda, quantity="device_free_bytes", cases=40)
assert result, result
"""


def test_a_python_function_and_what_it_starts_are_on_the_machine():
    subprocess.run([sys.executable, "-c", FUNCTIONS], env=WITH_THE_PACKAGE, check=True)


def test_it_needs_no_root():
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        Path(home).chmod(0o777)
        shutil.copytree(BUILD / "virtual-gpu", f"{home}/virtual-gpu")
        words = [shutil.copy(LOADPROOF, home), "check", *FREE, "--fail-fast", "--", *AVAILABLE]
        environment = os.environ | {"TMPDIR": home}
        result = subprocess.run(words, cwd=home, env=environment, capture_output=True, text=True, **nobody)
    assert result.returncode == 1 and "it read only /proc/meminfo" in result.stdout


LEAVES_DAEMONS = [
    "sh",
    "-c",
    "sleep 600 & echo $! > draft; setsid sleep 600 & echo $! $$ >> draft; mv draft pids; wait",
]


def left_running_by(command, ending, **options):
    with subprocess.Popen(command, **options) as check:
        while not Path("pids").exists():
            assert check.poll() is None
            time.sleep(0.01)
        check.send_signal(ending)

    def running():
        return [pid for pid in Path("pids").read_text().split() if Path(f"/proc/{pid}/cwd").exists()]

    for _ in range(500):
        time.sleep(0.01 * bool(running()))
    return running()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("words", [["check", *FREE, "--jobs=1"], ["rehearse", "--gpu=gb10"]], ids=["check", "rehearse"])
def test_no_process_outlives_a_run(ending, words):
    assert left_running_by([LOADPROOF, *words, "--", *LEAVES_DAEMONS], ending) == []


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_check_of_a_python_function(ending):
    function = f"lambda: subprocess.run({LEAVES_DAEMONS})"
    script = f"import loadproof, subprocess; loadproof.check({function}, quantity='host_free_bytes', jobs=1)"
    assert left_running_by([sys.executable, "-c", script], ending, env=WITH_THE_PACKAGE) == []
