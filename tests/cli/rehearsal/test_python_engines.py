"""What is done for the engines that are written in Python, shown on small imitations of them."""

import socket
import sys
import textwrap
from pathlib import Path

import pytest
from program import GiB, MiB, run
from rehearsals import PRELUDE, figure, needs_virtual_gpus, rehearse, rehearse_python

pytestmark = needs_virtual_gpus

CARD = ["--device-memory", "1GiB", "--reserve", 0]
SERVER = """
import http.server, json
class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status if self.headers["Authorization"] == "Bearer " + sys.argv[-1] else 401)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
    def do_GET(self):
        self.reply(200, {"status": next(states, "ok"), "data": [{"id": "m", "max_model_len": 1000}]})
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tokens = len(request["prompt"]) + request["max_tokens"]
        if tokens > room:
            return self.reply(400, f"prompt is too long: {tokens} tokens > {room} maximum")
        work(tokens)
        self.reply(200, {"usage": {"total_tokens": tokens}})
http.server.HTTPServer((sys.argv[-5], int(sys.argv[-3])), Handler).serve_forever()
"""
LOG = """
print("(Worker_PP0_TP0 pid=71) INFO Model loading took 7.5 GiB memory and 1.0 seconds")
print("(Worker_PP0_TP1 pid=72) INFO Model loading took 9.0 GiB memory and 1.0 seconds")
print("(Worker_PP0_TP0 pid=71) DEBUG Total non KV cache memory: 9GiB; torch peak memory increase: 1.25GiB; non-torch")
print("(Worker_PP0_TP0 pid=71) INFO Available KV cache memory: 60.0 GiB")
print("(EngineCore pid=70) INFO GPU KV cache size: 1,044,688 tokens, Maximum concurrency for 8,192 tokens", flush=True)
"""


def server(name, start):
    usual = "allocate(MiB); room, states, work = 1000, iter([]), lambda tokens: None\n"
    Path(name).write_text(PRELUDE + usual + textwrap.dedent(start) + SERVER)
    return ["--", sys.executable, name, "serve", "--port", 1, "--api-key", "secret"]


def test_vllm_is_filled_and_its_first_ranks_figures_are_read():
    result = rehearse(*CARD, *server("vllm", LOG))
    assert (result["filled_tokens"], result["context_tokens"]) == (1000, 1000)
    figures = {"weight_bytes": 7.5 * GiB, "activation_bytes": 1.25 * GiB, "cache_bytes": 60 * GiB, "tokens": 1_044_688}
    assert result["engine_says"] == figures
    assert "vLLM says: 7.50 GiB of weights" in run("rehearse", *CARD, *server("vllm", LOG)).stdout


def test_a_cache_that_vllm_sizes_again_counts_at_its_last_size():
    log = LOG + 'print("(Worker_PP0_TP0 pid=71) INFO Extended KV cache to 616 blocks (4.75 GiB).", flush=True)'
    assert rehearse(*CARD, *server("vllm", log))["engine_says"]["cache_bytes"] == 4.75 * GiB


def test_vllm_may_find_by_itself_that_it_has_no_room():
    start = "raise ValueError('No available memory for the cache blocks. Try increasing')"
    assert "No available memory" in rehearse(*CARD, *server("vllm", start), verdict="out_of_memory")["reason"]
    rehearse(*CARD, *server("vllm", "raise ValueError('a flag is wrong')"), verdict="inconclusive")


def test_freetoken_is_filled_as_far_as_its_cache_goes():
    result = rehearse(*CARD, *server("ft", "room, states = 600, iter(['loading'] * 3)"))
    assert (result["filled_tokens"], result["context_tokens"], result["engine_says"]) == (600, 600, None)


def test_the_layers_that_freetoken_leaves_to_the_cpu_are_reported():
    start = "print('locking 3 head+tail MoE layers for CPU decode ([0, 1, 5])', flush=True)"
    assert "the experts of 3 layers on the CPU" in rehearse(*CARD, *server("ft", start))["reason"]


def test_vllm_logs_its_figures_whatever_its_user_has_set():
    start = "assert os.environ['VLLM_CONFIGURE_LOGGING'] == '1'"
    rehearse(*CARD, *server("vllm", start), env={"VLLM_CONFIGURE_LOGGING": "0"})


def test_cuda_python_chooses_a_gpu_through_our_runtime():
    Path("cuda/bindings").mkdir(parents=True)
    Path("cuda/bindings/runtime.py").write_text("cudaError_t = int\ndef cudaSetDevice(device): raise SystemError")
    program = """
        from cuda.bindings import runtime
        assert runtime.cudaSetDevice(1) == (0,)
        assert (runtime.cudaGetDevice(), runtime.cudaGetDeviceCount()) == ((0, 1), (0, 2))
        allocate(MiB)
    """
    assert figure(rehearse_python(program, memory="1GiB,1GiB"), "peak_bytes") == [0, MiB]


def test_a_request_whose_worker_ran_out_of_memory_is_not_waited_for():
    start = """
        def work(tokens):
            if tokens > 100 and os.fork() == 0:
                allocate(2048 * MiB, expect=2), os._exit(1)
            time.sleep(600 if tokens > 100 else 0)
    """
    result = rehearse(*CARD, "--timeout", 600, *server("ft", start), verdict="out_of_memory")
    assert result["context_tokens"] == 1000


def test_compilers_get_our_caches_and_the_users_files_stay_in_reach():
    home = Path("home").resolve()
    (home / ".cache").mkdir(parents=True)
    (home / "prompt.txt").write_text("mine")
    Path("torch.py").touch()
    program = f"""
        from pathlib import Path
        assert Path.home() == Path("{home}")
        import torch
        assert (Path.home() / "prompt.txt").read_text() == "mine"
        assert os.environ["HF_HOME"] == "{home}/.cache/huggingface" and os.environ["VLLM_NO_USAGE_STATS"] == "1"
        for cache in (Path.home() / ".cache/new-compiler", Path(os.environ["TRITON_CACHE_DIR"])):
            assert cache.exists() == (sys.argv[1] == "again")
            cache.mkdir(parents=True, exist_ok=True)
        allocate(1)
    """
    words = ["env", "-u", "HF_HOME", f"TRITON_CACHE_DIR={home}/.triton", sys.executable, "-c"]
    for turn in ("first", "again"):
        command = [*words, PRELUDE + textwrap.dedent(program), turn]
        rehearse(*CARD, "--", *command, env={"HOME": home, "XDG_CACHE_HOME": ""})
    assert sorted(path.name for path in [*home.iterdir(), *home.glob(".cache/*")]) == [
        ".cache",
        "loadproof",
        "prompt.txt",
    ]
    assert not [path for path in home.rglob("*") if path.is_symlink()]


def test_a_home_that_cannot_hold_caches_is_no_obstacle():
    Path("torch.py").touch()
    Path("file").touch()
    program = "import torch; os.makedirs(os.environ['TRITON_CACHE_DIR']); allocate(1)"
    rehearse_python(program, env={"XDG_CACHE_HOME": Path("file").resolve()})


def test_a_path_that_the_command_sets_keeps_ours_before_it():
    Path("src").mkdir()
    Path("src/torch.py").touch()
    program = PRELUDE + "import torch; assert os.environ['HOME'].endswith('rehearsal-home'); allocate(1)"
    rehearse(*CARD, "--", "env", "PYTHONPATH=src", sys.executable, "-c", program)


def test_a_pythons_own_sitecustomize_still_runs():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("import sys; sys.is_customised = True")
    rehearse_python("allocate(1); assert sys.is_customised", env={"PYTHONPATH": Path("site").resolve()})


@pytest.mark.parametrize(("engine", "verdict"), [("freetoken", "fits"), ("json", "inconclusive")])
def test_freetokens_banks_take_no_real_memory(engine, verdict):
    Path("freetoken.py").touch()
    with Path("shard").open("wb") as shard:
        shard.write(b"header")
        shard.truncate(512 * MiB)
    program = f"""
        import mmap, {engine}
        bank, shard = mmap.mmap(-1, 1024 * MiB), os.open("shard", os.O_RDONLY)
        for start in range(0, 512 * MiB, 8 * MiB):
            assert os.preadv(shard, [memoryview(bank)[start : start + 8 * MiB]], start) == 8 * MiB
        for start in range(MiB, 1024 * MiB, MiB):
            bank[start : start + MiB] = bytes(MiB)
        assert bank[:6] == b"header"
        allocate(1), time.sleep(0.2)
    """
    rehearse_python(program, "--ram-limit", "512MiB", verdict=verdict)


def test_a_server_for_both_families_is_reached_on_loopback():
    if not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    program = """
        import socket
        both = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
        socket.create_connection(("127.0.0.1", both.getsockname()[1]))
        assert both.getsockname()[0] == "::ffff:127.0.0.1"
        allocate(1), time.sleep(0.3)
    """
    rehearse_python(program)
