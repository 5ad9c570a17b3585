"""`verify -- CMD`, with an outer rehearsal's virtual GPUs in the place of real ones."""

import json
import shlex
from pathlib import Path

import pytest
from program import BUILD, LOADPROOF, MiB, report, run
from rehearsals import engine, figure, needs_virtual_gpus, python, twin_of

from schemas import validate_report

pytestmark = needs_virtual_gpus
MACHINE = ["--device-memory", "2GiB,1GiB", "--reserve", "300MiB"]
IS_RECORDED = "'LOADPROOF_RECORDING_LEDGER' in os.environ"


def verify(*arguments, verdict, machine=MACHINE):
    inner = shlex.join(map(str, [LOADPROOF, "verify", "--json", *arguments]))
    Path("inner.sh").write_text(f"{inner} >inner.json; echo $? >exit")
    run("rehearse", *machine, "--", "sh", "inner.sh", exit=None)
    result = json.loads(Path("inner.json").read_text())
    validate_report("verify", result)
    assert (result["verdict"], int(Path("exit").read_text())) == (verdict, 1 if verdict == "refuted" else 4), result
    return result


def test_each_kind_is_recorded_as_it_was_rehearsed_and_stand_ins_confirm_nothing():
    result = verify("--", BUILD / "each_kind", verdict="simulated")
    assert result["real"]["devices"] == result["rehearsed"]["devices"]
    assert figure(result["real"], "peak_pool_bytes") == [40 * MiB] * 2
    assert result["real"]["peak_pinned_bytes"] == 6 * MiB
    assert result["driver"] == [{"peak_bytes": 808 * MiB + 6 * MiB // 512, "cudas_own_bytes": 300 * MiB}] * 2


def test_a_gpu_is_known_by_its_uuid():
    result = verify("--", "env", "CUDA_VISIBLE_DEVICES=1", *python("allocate(5)"), verdict="simulated")
    assert figure(result["real"], "peak_bytes") == [0, 5]


def test_running_out_on_both_sides_holds():
    assert "out_of_memory" in verify("--", *python("allocate(2**32)"), verdict="simulated")["reason"]


@pytest.mark.parametrize(
    ("flags", "program", "said"),
    [
        ([], f"allocate(MiB + ({IS_RECORDED}))", "1,048,577 bytes"),
        ([], f"allocate(1); allocate(1 + ({IS_RECORDED}), 'cudaMallocHost')", "pinned 2 bytes"),
        (["--reserve", 0], "allocate(2000 * MiB)", "the rehearsal said fits"),
    ],
)
def test_a_difference_refutes(flags, program, said):
    assert said in verify(*flags, "--", *python(program), verdict="refuted")["reason"]


def test_what_cannot_be_compared_is_no_pass():
    assert verify("--", "true", verdict="inconclusive")["real"] is None
    verify("--", *python(f"allocate(1); sys.exit({IS_RECORDED})"), verdict="inconclusive")
    assert verify("--", BUILD / "each_kind_static", verdict="unavailable")["cause"] == "no_rehearsal"


def test_with_no_driver_nothing_is_run():
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert report("verify", "--", "touch", "ran", exit=4, env=hidden)["verdict"] == "unavailable"
    assert not Path("ran").exists()


@pytest.mark.parametrize("words", ["--pin-budget 1G -- true", "--generated 3 -- true", "--generated 3 --timeout 5"])
def test_the_flags_of_a_plan_and_of_a_command_do_not_mix(words):
    run("verify", *words.split(), exit=2)


def test_both_runs_of_a_server_have_as_many_turns():
    server = [engine("llama.cpp-7880/bin/llama-server"), "-m", "{}", "-c", 8192, "-np", 1]
    result = verify(twin_of("llama"), "--", *server, verdict="simulated", machine=["--gpu", "h100"])
    assert (result["rehearsed"]["chat_turns"], result["real"]["chat_turns"]) == (4, 4)
