"""What a program finds when it calls CUDA, and what is booked."""

import re
import subprocess
from itertools import product
from pathlib import Path

import pytest
from program import BUILD, ROOT, GiB, MiB
from rehearsals import figure, needs_virtual_gpus, python, rehearse, rehearse_python

pytestmark = needs_virtual_gpus


def test_each_kind_is_booked_and_given_back():
    result = rehearse("--gpu", "2xt4", "--", BUILD / "each_kind")
    assert figure(result, "peak_bytes") == [(256 + 128 + 1 + 16 + 64 + 40) * MiB + 1] * 2
    assert figure(result, "peak_charged_bytes") == [(258 + 128 + 2 + 16 + 64 + 40) * MiB + 6 * MiB // 512] * 2
    assert figure(result, "peak_pool_bytes") == [40 * MiB] * 2
    assert (result["peak_pinned_bytes"], result["filled_tokens"]) == (6 * MiB, None)


def test_a_refusal_is_decided_in_granules_after_the_reserve():
    program = """
        assert free_memory() == 6 * MiB
        for _ in range(3): allocate(MiB + 1)
        allocate(5, expect=2)
        assert (cuda.cudaGetLastError(), cuda.cudaGetLastError()) == (2, 0)
    """
    (device,) = rehearse_python(program, memory="16MiB", reserve="10MiB")["devices"]
    assert (device["peak_bytes"], device["refused_bytes"], device["free_at_refusal_bytes"]) == (3 * MiB + 3, 5, 0)


def test_small_requests_share_granules():
    program = """
        blocks = [allocate(4096) for _ in range(513)]
        assert free_memory() == 1020 * MiB
        assert (cuda.cudaFree(blocks[0]), free_memory()) == (0, 1022 * MiB)
        allocate(MiB // 2 + 1), allocate(MiB)
        assert free_memory() == 1020 * MiB
    """
    rehearse_python(program)


def test_managed_memory_gives_way_to_any_other():
    program = """
        allocate(3072 * MiB, "cudaMallocManaged", 1)
        assert free_memory() == 0
        allocate(1024 * MiB)
    """
    result = rehearse_python(program)
    assert (figure(result, "peak_managed_bytes"), figure(result, "peak_charged_bytes")) == ([3 * GiB], [GiB])
    assert "managed memory on the host" in result["reason"]


def test_an_integrated_card_has_nowhere_else_for_managed_or_pinned_memory():
    for call in ("'cudaMallocManaged', 1", "'cudaMallocHost'"):
        rehearse("--gpu", "gb10", "--", *python(f"allocate(120 * 1024 * MiB, {call})"), verdict="out_of_memory")


def test_pinned_memory_costs_the_card_its_page_tables():
    program = """
        allocate(1020 * MiB), allocate(2048 * MiB, "cudaMallocHost")
        assert free_memory() == 0
        allocate(MiB, "cudaMallocHost", expect=2)
    """
    rehearse_python(program)


@pytest.mark.parametrize(
    ("call", "count"),
    [
        *product(["'cudaMalloc'", "'cudaMallocAsync', None"], [2**40, 2**53, 2**64 - 1]),
        *product(["'cudaMallocManaged', 1"], [2**53, 2**64 - 1]),
    ],
)
def test_an_absurd_size_is_refused(call, count):
    result = rehearse_python(f"allocate({count}, {call})", verdict="out_of_memory")
    assert figure(result, "refused_bytes") == [min(count, 2**53 - 1)]


def test_a_wrong_free_gives_nothing_back():
    program = """
        block, pinned = allocate(512 * MiB), allocate(MiB, "cudaMallocHost")
        assert cuda.cudaFree(c_void_p(block.value + 1)) == cuda.cudaFreeHost(block) == cuda.cudaFree(pinned) == 1
        assert free_memory() == 512 * MiB - MiB // 512
        assert (cuda.cudaFree(block), cuda.cudaFree(block), cuda.cudaFree(None)) == (0, 1, 0)
        allocate(MiB)
        assert (cuda.cudaDeviceReset(), free_memory()) == (0, 1024 * MiB)
    """
    rehearse_python(program)


@pytest.mark.parametrize(("card", "compiled_for"), [("t4", 80), ("a100", 80), ("h100", 86), ("rtx5090", 120)])
def test_a_kernel_is_of_the_newest_capability_that_the_card_runs(card, compiled_for):
    program = f"""
        import ctypes, struct
        allocate(MiB)
        entries = b"".join(struct.pack("<IIQ12xI", 1, 32, 8, each) + bytes(8) for each in (80, 86, 120))
        binary = ctypes.create_string_buffer(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries)
        register = getattr(cuda, "__cudaRegisterFatBinary")
        register.restype = c_void_p
        module = register(struct.pack("<IIQ", 0x466243B1, 1, ctypes.addressof(binary)))
        getattr(cuda, "__cudaRegisterFunction")(c_void_p(module), c_void_p(8))
        attributes = ctypes.create_string_buffer(512)
        assert cuda.cudaFuncGetAttributes(attributes, c_void_p(8)) == 0
        assert struct.unpack_from("<i", attributes, 32) == ({compiled_for},)
    """
    rehearse("--gpu", card, "--", *python(program))


def test_threads_share_one_ledger():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool: blocks = list(pool.map(allocate, [2 * MiB] * 512))
        assert (free_memory(), len({block.value for block in blocks})) == (0, 512)
    """
    assert figure(rehearse_python(program), "peak_bytes") == [GiB]


@pytest.mark.parametrize("end", ["os._exit(0)", "os.abort()", "os.kill(os.getpid(), 9)"])
def test_a_child_shares_the_gpu_and_its_memory_comes_back_however_it_ends(end):
    program = f"""
        allocate(256 * MiB)
        for _ in range(3):
            if os.fork() == 0:
                allocate(512 * MiB)
                {end}
            os.wait()
        assert free_memory() == 768 * MiB
    """
    result = rehearse_python(program, verdict="inconclusive" if "abort" in end else "fits")
    assert (figure(result, "peak_bytes"), figure(result, "refusals")) == ([768 * MiB], [0])


@pytest.mark.parametrize(
    ("visible", "peaks"),
    [("2,0", [2, 0, 1]), ("1,7,0", [0, 1, 0]), ("GPU-a2a2,1", [0, 2, 1]), ("", None), ("-1", None), ("0,0", None)],
)
def test_cuda_visible_devices(visible, peaks):
    program = """
        count = c_int()
        assert cuda.cudaGetDeviceCount(byref(count)) == 0
        for device in range(count.value):
            assert cuda.cudaSetDevice(device) == 0
            allocate(device + 1)
        assert cuda.cudaSetDevice(count) == 101
    """
    verdict = "fits" if peaks else "inconclusive"
    result = rehearse_python(program, memory="1G,2G,3G", env={"CUDA_VISIBLE_DEVICES": visible}, verdict=verdict)
    assert figure(result, "peak_bytes") == (peaks or [0, 0, 0])


def test_the_driver_and_nvml_agree_on_a_card():
    program = """
        driver, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
        found, context, card, name = c_void_p(), c_void_p(), c_void_p(), ctypes.create_string_buffer(96)
        assert driver.cuGetProcAddress_v2(b"cuMemAlloc", byref(found), 12000, size(0), None) == 0
        allocate_by_name = ctypes.CFUNCTYPE(c_int, c_void_p, size)(found.value)
        assert allocate_by_name(byref(size()), MiB) == 3
        assert driver.cuInit(0) == driver.cuCtxCreate_v2(byref(context), 0, 1) == 0
        assert allocate_by_name(byref(size()), MiB) == 0
        memory = (size * 3)()
        assert driver.cuDeviceGetPCIBusId(name, 96, 1) == nvml.nvmlDeviceGetHandleByPciBusId_v2(name, byref(card)) == 0
        assert nvml.nvmlDeviceGetMemoryInfo(card, memory) == nvml.nvmlDeviceGetName(card, name, 96) == 0
        assert (name.value, memory[2]) == (b"NVIDIA GeForce RTX 5090", (4 * 170 + 224 + 2) * MiB)
        assert driver.cuCtxDestroy_v2(context) == nvml.nvmlDeviceGetMemoryInfo(card, memory) == 0
        assert memory[2] == 0
    """
    result = rehearse("--gpu", "t4,RTX5090", "--", *python(program))
    assert figure(result, "compute_capability") == ["7.5", "12.0"]


def test_a_copy_to_a_gpu_is_not_read_and_one_from_it_counts_to_seven():
    program = """
        block, words = allocate(MiB), (c_int * 19)()
        assert cuda.cudaMemcpy(block, c_void_p(8), size(MiB), 1) == cuda.cudaMemcpy(words, block, size(72), 4) == 0
        assert list(words) == [*range(8), *range(8), 0, 1, 0]
    """
    rehearse_python(program)


@pytest.mark.parametrize(
    ("program", "named"),
    [
        ("cuda.cudaMallocArray(None, None, size(1), size(1), 0)", "cudaMallocArray"),
        ("cuda.cudaDeviceSetLimit(2, size(2**33))", "cudaDeviceSetLimit"),
        ("cuda.cuLinkCreate_v2(0, None, None, None)", "cuLinkCreate_v2"),
        ("cuda.cuArrayCreate_v2(None, None)", "cuArrayCreate_v2"),
        ("cuda.cudaGraphAddMemAllocNode(None, None, None, None, None)", "cudaGraphAddMemAllocNode"),
        ("cuda.cudaStreamBeginCapture(c_void_p(2), 0); allocate(1, 'cudaMallocAsync', c_void_p(2))", "captured graph"),
        ("cuda.cublasXtCreate", "cublasXtCreate"),
    ],
)
def test_a_call_that_is_not_there_is_named_even_if_the_program_goes_on(program, named):
    assert named in rehearse_python("allocate(1); " + program, verdict="unavailable")["reason"]


def exported_by(library):
    listing = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in listing.splitlines()}


@pytest.mark.parametrize("major", [12, 13])
def test_the_runtime_has_the_symbols_of_nvidias_own(major):
    headers = re.search(r"LOADPROOF_CUDA_HEADERS:PATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    (real,) = Path(headers).glob(f"nvidia/*/lib/libcudart.so.{major}")
    missing = exported_by(real) - exported_by(BUILD / "virtual-gpu" / real.name)
    assert [name for name in missing if not re.search("GL|Egl|VDPAU|_ptsz|__cudaGetProcAddress", name)] == []


def test_no_call_that_sounds_like_an_allocation_is_quiet():
    quiet = (ROOT / "gpu_checks/virtual/preloaded/quiet_calls.txt").read_text()
    names = [name for line in quiet.splitlines() if not line.startswith("#") for name in line.split()[1:]]
    assert len(names) > 100
    assert [
        name for name in names if re.search("[Aa]lloc|HostRegister|Array|MemCreate|Import|Ipc|SetLimit", name)
    ] == []


def test_addresses_descend_as_a_real_drivers_do():
    rehearse_python("first, second = (allocate(64 * MiB).value for _ in range(2)); assert second + 64 * MiB <= first")
