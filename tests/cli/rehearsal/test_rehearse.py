"""The verdicts, the twin, the trace, and the limits that keep the real machine safe."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from checkpoints import write_shard
from program import BUILD, LOADPROOF, GiB, MiB, refusal, report, run
from rehearsals import figure, needs_virtual_gpus, python, rehearse, rehearse_python, twin_of

pytestmark = needs_virtual_gpus
CARD = ["--gpu", "t4"]


@pytest.mark.parametrize(
    ("program", "verdict", "said"),
    [
        ("pass", "inconclusive", "never used a GPU"),
        ("free_memory()", "inconclusive", "never used a GPU"),
        ("allocate(2**31, expect=2)", "inconclusive", "never used a GPU"),
        ("allocate(1); sys.exit(3)", "inconclusive", "exited with status 3, though no allocation was refused"),
        ("ctypes.string_at(allocate(1), 1)", "inconclusive", "Segmentation fault"),
        ("allocate(1); allocate(2**31, expect=2); os.abort()", "out_of_memory", "asked for 2.00 GiB with 1022.00 MiB"),
        ("allocate(2**31, expect=2); allocate(1)", "fits", "ran to its end"),
        ("allocate(2**31, expect=2); allocate(1); sys.exit(3)", "inconclusive", "got past each refusal"),
        ("allocate(MiB, 'cudaMallocHost'); allocate(2**31, expect=2)", "inconclusive", "never used a GPU"),
        ("allocate(1); print('undefined symbol: custom_op_init, which is optional')", "fits", "ran to its end"),
        ("allocate(1); print('undefined symbol: cuNewCall')", "unavailable", "cuNewCall"),
        ("allocate(1); print('offloaded 0/5 layers to GPU')", "inconclusive", "none of its layers"),
        (
            "allocate(1); print('offloaded 2/5 layers to GPU\\noffloaded 3/3 layers to GPU')",
            "fits",
            "3 of its 5 layers",
        ),
        ("allocate(1); os.fork() or os.abort(); os.wait(); allocate(1)", "inconclusive", "its own was killed"),
        (
            "os.fork() or (allocate(1), os._exit(3)); os.wait(); allocate(1)",
            "inconclusive",
            "its own exited with status 3",
        ),
        ("os.fork() or (allocate(2**31, expect=2), os.abort()); os.wait(); allocate(1)", "out_of_memory", "its own"),
        (
            "os.fork() or (allocate(2**31, expect=2), os.kill(os.getpid(), 9)); os.wait(); allocate(1)",
            "out_of_memory",
            "its own",
        ),
    ],
)
def test_verdicts(program, verdict, said):
    assert said in rehearse_python(program, verdict=verdict)["reason"]


@pytest.mark.parametrize(
    ("script", "program", "verdict"),
    [
        ('"$@" | cat', "allocate(1); allocate(2**31)", "out_of_memory"),
        ('"$@" | cat', "allocate(1); allocate(2**31, expect=2)", "fits"),
        ('"$@" | cat', "allocate(1); sys.exit(3)", "inconclusive"),
        ('"$@"; false; true', "allocate(1)", "fits"),
        ('"$@"; false', "allocate(1); allocate(2**31, expect=2)", "inconclusive"),
        ('"$@"; (sleep 60; "$@") &', "allocate(1)", "inconclusive"),
        ('"$@" big || "$@"', "allocate(2**31 if sys.argv[1:] else 1)", "fits"),
        (
            '"$@" & until [ -e held ]; do sleep 0.01; done',
            "allocate(1); open('held', 'w'); time.sleep(60)",
            "inconclusive",
        ),
    ],
)
def test_a_script_does_not_hide_its_engines_end(script, program, verdict):
    rehearse("--device-memory", "1GiB", "--", "sh", "-c", script, "sh", *python(program), verdict=verdict)


def test_a_worker_that_starts_later_on_another_gpu_is_no_second_try():
    program = python("cuda.cudaSetDevice(len(sys.argv) - 1); allocate(1 if sys.argv[1:] else 2**31)")
    rehearse(
        "--device-memory", "1GiB,1GiB", "--", "sh", "-c", '"$@"; "$@" later', "sh", *program, verdict="out_of_memory"
    )


def test_a_worker_that_ran_out_is_seen_while_its_launcher_waits():
    program = "os.fork() or (allocate(2**31, expect=2), os.abort()); time.sleep(600)"
    rehearse_python(program, "--timeout", 1, verdict="out_of_memory")


def test_what_stays_on_the_host_is_reported_and_counts_on_an_integrated_card():
    write_shard("m/model.safetensors", a=200 * GiB)
    program = """
        import mmap
        mapped = mmap.mmap(os.open(sys.argv[1] + "/model.safetensors", os.O_RDONLY), 0, prot=mmap.PROT_READ)
        private = mmap.mmap(-1, 1024 * MiB, mmap.MAP_PRIVATE)
        allocate(1), time.sleep(0.5)
    """
    host = rehearse("m", *CARD, "--", *python(program), "{}")["host"]
    assert (host["mapped_bytes"] // GiB, host["peak_private_bytes"] // GiB) == (200, 1)
    assert host["need_bytes"] is None
    result = rehearse("m", "--gpu", "gb10", "--", *python(program), "{}")
    assert (result["host"]["need_bytes"] // GiB, result["host"]["mapped_weights_fit"]) == (1, False)
    assert "no room to keep its 200.00 GiB of mapped weights" in result["reason"]


def test_a_companion_gets_a_twin_and_must_be_in_the_command():
    write_shard("m/model.safetensors", a=1)
    size = write_shard("draft/model.safetensors", a=GiB)
    program = python("allocate(1); print(os.path.getsize(sys.argv[2] + '/model.safetensors'), 'draft' in sys.argv[2])")
    words = ["m", "--with", "draft", *CARD, "--", *program, "{}"]
    assert rehearse(*words, "{with}")["last_output"] == f"{size} False\n"
    assert "{with}" in report("rehearse", *words, exit=2)["error"]["message"]
    assert "{with2}" in report("rehearse", *words, "{with}", "{with2}", exit=2)["error"]["message"]


def test_no_secret_is_in_the_output():
    said = rehearse(*CARD, "--", *python("allocate(1); print(sys.argv[2])"), "--api-key", "swordfish")["last_output"]
    assert said == "xxxxxxxxx\n"


def test_a_static_runtime_is_named():
    reason = rehearse(*CARD, "--", BUILD / "each_kind_static", verdict="unavailable")["reason"]
    assert "linked statically into each_kind_static" in reason


def is_running(process):
    status = Path(f"/proc/{process}/status")
    return status.exists() and "zombie" not in status.read_text()


def wait_until(is_so):
    for _ in range(2000):
        if is_so():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


LEAVES_A_DAEMON = """
    import signal
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    allocate(1)
    if os.fork() == 0:
        os.setsid()
        open("daemon.tmp", "w").write(str(os.getpid()))
        os.rename("daemon.tmp", "daemon")
        time.sleep(600)
    while not os.path.exists("daemon"): time.sleep(0.01)
"""


def test_no_process_outlives_a_program_that_ends_or_hangs():
    rehearse_python(LEAVES_A_DAEMON)
    assert not is_running(Path("daemon").read_text())
    Path("daemon").unlink()
    result = rehearse_python(LEAVES_A_DAEMON + "    time.sleep(600)", "--timeout", 3, verdict="inconclusive")
    assert ("--timeout" in result["reason"], figure(result, "peak_bytes")) == (True, [1])
    assert not is_running(Path("daemon").read_text())


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_loadproof(sent):
    Path("scratch").mkdir()
    command = [LOADPROOF, "rehearse", *CARD, "--", "sh", "-c", "sleep 600 & echo $! >tmp; mv tmp child; wait"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": "scratch"}) as process:
        wait_until(Path("child").exists)
        process.send_signal(sent)
    assert process.returncode == -sent
    wait_until(lambda: not is_running(Path("child").read_text().strip()))
    assert sent == signal.SIGKILL or list(Path("scratch").iterdir()) == []


def test_real_memory_is_capped_over_all_processes():
    program = "allocate(1); os.fork(); os.fork(); held = b'x' * (100 * MiB); time.sleep(600)"
    assert "--ram-limit" in rehearse_python(program, "--ram-limit", "300MiB", verdict="inconclusive")["reason"]


def test_a_server_is_kept_on_loopback():
    program = """
        import socket
        allocate(1)
        server = socket.create_server(("0.0.0.0", 0))
        assert server.getsockname()[0] == "127.0.0.1"
    """
    rehearse_python(program)


def test_a_twins_holes_take_no_memory_however_they_are_read():
    write_shard("m/model.safetensors", a=64 * GiB)
    program = """
        import mmap
        allocate(1)
        path = sys.argv[1] + "/model.safetensors"
        file, buffer = open(path, "rb", buffering=0), bytearray(b"x" * (16 * MiB))
        assert os.stat(path).st_size > 2**36 and b'"a"' in file.read(4096)
        for _ in range(100): assert file.readinto(buffer) == len(buffer)
        assert not any(buffer) and file.tell() == 4096 + 100 * len(buffer)
        mapped = mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
        assert b'"a"' in mapped[:100] and not any(mapped[2**20 : 2**30 : 4096])
    """
    rehearse("m", *CARD, "--ram-limit", "200MiB", "--", *python(program), "{}")


def test_the_program_gets_a_twin_and_the_model_is_left_alone():
    write_shard("m/model.safetensors", a=16)
    with Path("m/model.safetensors").open("r+b") as file:
        file.seek(-6, os.SEEK_END)
        file.write(b"weight")
    Path("m/tokenizer.json").write_text("{}")
    before = Path("m/model.safetensors").read_bytes()
    program = """
        import shutil
        allocate(1)
        twin = sys.argv[1].removeprefix("--model=")
        shutil.copytree(twin, "seen")
        open(twin + "/model.safetensors", "w").write("overwritten")
        print(twin, end="")
    """
    twin = rehearse("m", *CARD, "--", *python(program), "--model={}")["last_output"]
    assert Path("seen/model.safetensors").read_bytes() == before[:-6] + bytes(6)
    assert Path("seen/tokenizer.json").read_text() == "{}"
    assert (Path("m/model.safetensors").read_bytes(), Path(twin).exists()) == (before, False)


def test_a_remote_model_is_rehearsed_before_its_download(hub):
    program = "allocate(os.stat(sys.argv[1] + '/sub/b.safetensors').st_size)"
    result = rehearse("hf:owner/name", *CARD, "--", *python(program), "{}")
    assert figure(result, "peak_bytes") == [Path("repo/sub/b.safetensors").stat().st_size]


def test_a_gguf_is_given_by_its_first_file_and_a_damaged_one_is_refused():
    model = Path(twin_of("llama"))
    result = rehearse(model.parent, *CARD, "--", *python("allocate(1); print(sys.argv[1], end='')"), "{}")
    assert Path(result["last_output"]).name == model.name
    os.truncate(model, model.stat().st_size - 1)
    assert refusal(model, *CARD, "--", "touch", "ran", "{}", command="rehearse")["code"] == "truncated"
    assert not Path("ran").exists()


def test_the_trace_is_whole_after_a_crash_and_replaces_only_a_trace():
    program = "cuda.cudaFree(allocate(5)); allocate(7, 'cudaMallocHost'); allocate(2**31, expect=2); os.abort()"
    for _ in range(2):
        rehearse_python(program, "--trace", "trace.json", verdict="out_of_memory")
    events = [event for event in json.loads(Path("trace.json").read_text())["traceEvents"] if event["ph"] in "bei"]
    assert [(event["ph"], event["name"], event["args"]["bytes"]) for event in events] == [
        ("b", "plain", 5),
        ("e", "plain", 5),
        ("b", "pinned", 7),
        ("i", "refused", 2**31),
        ("e", "pinned", 7),
    ]
    run("rehearse", *CARD, "--trace", "trace.json", "--", "./no-such-program", exit=4)
    assert json.loads(Path("trace.json").read_text())["loadproof_trace"] == 1
    Path("notes.json").write_text("mine")
    run("rehearse", *CARD, "--trace", "notes.json", "--", "true", exit=2)
    assert Path("notes.json").read_text() == "mine"
    assert "cannot write" in run("rehearse", *CARD, "--trace", "/dev/full", "--", "true", exit=4).stderr


def test_the_text_has_a_bar_for_each_gpu_and_keeps_the_programs_words_text():
    program = r"allocate(512 * MiB); print('\x1b]0;title\x07'); sys.exit(1)"
    result = run("rehearse", "--device-memory", "1G,2G", "--reserve", 0, "--verbose", "--", *python(program), exit=4)
    first, largest, second = result.stdout.splitlines()[:3]
    assert (first.count("█"), largest.strip(), second.count("░")) == (15, "largest: 512.00 MiB", 30)
    assert ("title" in result.stdout, "title" in result.stderr) == (True, True)
    assert "\x1b" not in result.stdout + result.stderr


def test_the_reserve_follows_the_card():
    result = rehearse("--gpu", "rtx3060,2xb200", "--", *python("allocate(1)"))
    assert figure(result, "reserve_bytes") == [512 * MiB] + [figure(result, "total_bytes")[1] // 64] * 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--gpu t4", "after --"),
        ("--gpu t5 -- true", "The nearest are t4"),
        ("--gpu 0xt4 -- true", "from 1 to 64"),
        ("--device-memory 1G,,2G -- true", "--device-memory"),
        ("--gpu 2xt4 --device-memory 1G -- true", "one size for each"),
        ("--gpu t4 --compute-capability 86 -- true", "such as 8.6"),
        ("--gpu t4 -- cat {}", "none is given"),
        ("m.gguf --gpu t4 -- true", "put {}"),
        ("--gpu t4 -- ollama serve", "needs a MODEL"),
    ],
)
def test_usage_errors(words, said):
    assert said in report("rehearse", *words.split(), exit=2)["error"]["message"]


def test_it_works_from_a_folder_whose_name_the_loader_cannot_take():
    shutil.copytree(BUILD / "virtual-gpu", "my tools: new/virtual-gpu")
    moved = shutil.copy(LOADPROOF, "my tools: new")
    assert subprocess.run([moved, "rehearse", *CARD, "--", BUILD / "each_kind"], check=False).returncode == 0
    shutil.rmtree("my tools: new/virtual-gpu")
    without = subprocess.run([moved, "rehearse", *CARD, "--", "true"], capture_output=True, text=True, check=False)
    assert (without.returncode, without.stdout.startswith("unavailable")) == (4, True)
