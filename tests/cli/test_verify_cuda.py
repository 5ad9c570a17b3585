"""The shipped binary, against a scripted double of the driver. Nothing here runs on a GPU."""

import ctypes
import json
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from program import BUILD, IS_SANITIZED, LOADPROOF, REGRESSIONS, ROOT, GiB, MiB, report, run

SMALL = ["--case", REGRESSIONS / "small-banks.json"]
SMALL_HOST = ["--host-memory", "512MiB", "--host-reserve", "256MiB"]

pytestmark = pytest.mark.skipif(not (BUILD / "drivers/double").exists(), reason="built without the CUDA Toolkit")


def driver(name="double", **script):
    settings = ",".join(f"{key}={value}" for key, value in script.items())
    return {
        "LD_LIBRARY_PATH": str(BUILD / "drivers" / name),
        "LOADPROOF_DOUBLE": settings,
        "LOADPROOF_DOUBLE_LOG": "log",
    }


def clean_log():
    log = json.loads(Path("log").read_text())
    assert (log["leaks"], log["misuses"]) == (0, [])
    return log


def verify(*flags, **script):
    result = report("verify", *(flags or SMALL), exit=None, env=driver(**script))
    assert not result["ok"]
    clean_log()
    return result


def test_a_pass_on_the_double_is_only_simulated():
    result = verify()
    assert (result["verdict"], result["measured"]["registrations"], result["experts_moved"]) == ("simulated", 60, 160)
    assert result["measured"]["device_bytes"] == result["pools"]["device"]["need_bytes"]
    assert clean_log()["most_registrations"] == 60
    assert "simulated" in run("verify", *SMALL, exit=4, env=driver()).stdout


@pytest.mark.parametrize("bug", ["plan_without_padding", "plan_without_granules"])
def test_a_planner_that_leaves_something_out_is_refuted(bug):
    assert report("verify", *SMALL, "--planted", bug, exit=1, env=driver())["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("script", "verdict", "cause"),
    [
        ({"granule": 32 * MiB}, "simulated", ""),
        ({"granule": 32 * MiB, "hides_granule": 1}, "refuted", "were charged"),
        ({"page_table_share": 2}, "refuted", "were charged"),
        ({"copy_cost": MiB}, "refuted", "were charged"),
        ({"pin_cap": MiB}, "refuted", "CUDA_ERROR_OUT_OF_MEMORY"),
        ({"cannot_pin": 1}, "unavailable", "cannot pin"),
        ({"spill_after": 8 * MiB}, "refuted", "not on the device"),
        ({"corrupts_copies": 1}, "refuted", "a pattern changed"),
        ({"corrupts_copies": 8192}, "refuted", "expert 0 of blk.5.gate_up changed"),
        ({"neighbour": 64 * MiB, "neighbour_from": 70, "neighbour_until": 200}, "inconclusive", "something else"),
        ({"neighbour": 2 * MiB, "neighbour_from": 70}, "inconclusive", "something else"),
        ({"integrated": 1, "page_table_share": 1}, "inconclusive", "were charged"),
        ({"neighbour": 64 * MiB, "neighbour_from": 40}, "inconclusive", "something else"),
        ({"neighbour": 64 * MiB, "neighbour_until": 40}, "inconclusive", "something else"),
        ({"neighbour": 2 * MiB, "jitter": 1}, "inconclusive", "between readings"),
        ({"vram": GiB + 8 * MiB}, "does_not_fit", "device memory is short"),
        ({"devices": 0}, "unavailable", "no device"),
    ],
    ids=str,
)
def test_scripted_devices(script, verdict, cause):
    result = verify(**script)
    # An integrated GPU's free figure is the real host's, which anything on this machine can move.
    for _ in range(8 if "integrated" in script else 0):
        if result["verdict"] == "inconclusive" and not (cause and cause in result["reason"]):
            result = verify(**script)
    assert result["verdict"] == verdict
    assert cause in (result["reason"] or "")


def test_a_denied_plan_allocates_nothing_whatever_is_stated():
    result = verify(*SMALL, "--device-memory", "80GiB", vram=GiB)
    assert (result["verdict"], result["pools"]["device"]["room_bytes"]) == ("does_not_fit", 0)
    assert clean_log()["calls"].count("cuMemAlloc_v2") == 1  # The warm-up's.


@pytest.mark.parametrize("failure", [{"fail_code": 2}, {"fail_code": 700, "fail_lasts": 1}], ids=["once", "fatal"])
def test_the_nth_call_fails_for_every_n(failure):
    layers = [{"up": "F32", "down": "F16"}] * 2
    table = {"layer_table": 1, "hidden": 64, "intermediate": 64, "experts": 1, "layer_count": 2, "layers": layers}
    Path("t.json").write_text(json.dumps(table))
    flags = ["--table", "t.json", "--pin-budget", "48KiB", "--staging-slots", 1, *SMALL_HOST]
    assert verify(*flags)["verdict"] == "simulated"
    for call in range(1, len(clean_log()["calls"]) + 1):
        assert verify(*flags, fail_call=call, **failure)["verdict"] in ("refuted", "inconclusive", "unavailable"), call


def test_an_integrated_gpu_is_one_pool(mixed_quant_model):
    tries = (verify(integrated=1) for _ in range(8))  # The host's memory may move during one.
    result = next(each for each in tries if each["verdict"] != "inconclusive")
    assert (result["verdict"], list(result["pools"])) == ("simulated", ["unified", "pinned"])
    script = driver(integrated=1, vram=120 * GiB, neighbour=100 * GiB)
    plan = report("plan", "--engine", "banks", mixed_quant_model, "--host-memory", "110GiB", exit=1, env=script)
    assert (plan["pools"]["unified"]["room_bytes"], "page cache" in plan["advice"][0]) == (8 * GiB, True)


def test_plan_probes_the_device_unless_it_is_stated(mixed_quant_model):
    script = driver(vram=64 * GiB, neighbour=10 * GiB)
    report("plan", "--engine", "banks", mixed_quant_model, "--device-memory", "64GiB", env=script)
    assert not Path("log").exists()
    assert (
        report("plan", "--engine", "banks", mixed_quant_model, env=script)["pools"]["device"]["room_bytes"] == 52 * GiB
    )
    clean_log()


def test_a_missing_symbol_is_named():
    result = report("verify", *SMALL, exit=4, env=driver("old_double"))
    assert (result["verdict"], "cuMemHostRegister_v2" in result["reason"]) == ("unavailable", True)


@pytest.mark.skipif(not (BUILD / "drivers/stub").exists(), reason="the toolkit has no stub library")
def test_the_toolkits_stub_has_every_symbol_that_we_ask_for():
    assert "stub" in report("verify", *SMALL, exit=4, env=driver("stub"))["reason"]


def has_a_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.mark.skipif(has_a_driver(), reason="this machine has a driver")
def test_with_no_driver(mixed_quant_model):
    result = report("verify", mixed_quant_model, exit=4)
    assert (result["verdict"], result["cause"], "libcuda.so.1" in result["reason"]) == (
        "unavailable",
        "no_driver",
        True,
    )
    assert "no NVIDIA driver" in run("plan", "--engine", "banks", mixed_quant_model, exit=4).stdout


def test_generated_plans_fill_the_device_to_its_last_granule():
    plans = verify("--generated", 12, "--seed", 2, *SMALL_HOST)["plans"]
    assert [plan["verdict"] for plan in plans] == ["simulated"] * 12
    edges = [plan for plan in plans if plan["edge"] == "device"]
    assert [plan["measured"]["device_bytes"] for plan in edges] == [7 * GiB] * 3


def test_a_refuted_generated_plan_is_saved_and_can_be_run_again():
    script = driver(granule=8 * MiB, hides_granule=1)
    finding = report("verify", "--generated", 5, *SMALL_HOST, exit=1, env=script)["finding"]
    assert subprocess.run(shlex.split(finding["replay"]), env=script, capture_output=True).returncode == 1
    assert verify("--case", finding["path"])["verdict"] == "simulated"
    run("replay", finding["path"])


def test_an_interrupt_releases_everything():
    process = subprocess.Popen([LOADPROOF, "verify", "--generated", "100000", *SMALL_HOST], env=driver())
    while not Path("log").exists() and process.poll() is None:
        time.sleep(0.01)
    process.terminate()
    assert process.wait() == -15
    assert clean_log()["calls"][-1] == "cuDevicePrimaryCtxRelease_v2"


@pytest.mark.skipif(IS_SANITIZED, reason="only the release build is packed")
def test_the_packed_folder_runs_by_itself_and_does_not_take_the_double_for_a_gpu():
    subprocess.run([ROOT / "scripts/pack-gpu-checks", "box", LOADPROOF], check=True)
    assert sum(path.stat().st_size for path in Path("box").rglob("*")) < 40 * MiB

    environment = {**driver(), "PATH": os.defpath}
    loaded = subprocess.run(
        ["box/loadproof", "--version"], env={**environment, "LD_DEBUG": "libs"}, capture_output=True
    )
    after_the_shell = loaded.stderr.rpartition(b"initialize program: dirname")[2]
    started = [line.split()[-1] for line in after_the_shell.splitlines() if b"calling init:" in line]
    assert {path.startswith(b"box/lib/") for path in started} == {True}

    assert subprocess.run(["box/run", "record.json", *SMALL_HOST], env=environment).returncode == 1
    record = json.loads(Path("record.json").read_text())
    assert (record["passed"], record["device"]["name"]) == (False, "loadproof double")
    verdicts = [check["verdict"] for check in record["checks"]]
    assert verdicts == ["simulated", "refuted", "simulated", "does_not_fit", "inconclusive"]  # It has no runtime.

    loader = next(Path("box/lib").glob("ld-linux*"))
    each_kind = [loader, "--library-path", "box/lib", "box/lib/each_kind"]
    inner = ["box/loadproof", "verify", "--json", "--", *each_kind]
    outer = report("rehearse", "--gpu", "t4", "--", "sh", "-c", '"$@" >inner.json; true', "sh", *inner, exit=4)
    assert outer["reason"].startswith("a process of its own exited with status 4, though no allocation was refused")
    assert json.loads(Path("inner.json").read_text())["verdict"] == "simulated"


def test_flags_outrank_a_cases_launch_and_a_plan_that_pins_nothing_needs_no_pinning():
    result = verify(*SMALL, "--pin-budget", 0, pin_cap=0)
    assert (result["verdict"], result["measured"]["registrations"]) == ("simulated", 0)
