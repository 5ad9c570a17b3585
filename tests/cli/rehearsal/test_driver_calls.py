"""An engine that has only the driver, and libraries that import more of NVIDIA's calls than loadproof knows."""

import struct
import subprocess
from pathlib import Path

import pytest
from program import MiB
from rehearsals import figure, needs_virtual_gpus, python, rehearse, rehearse_python

pytestmark = needs_virtual_gpus

DRIVER = """
        driver = ctypes.CDLL("libcuda.so.1")
        def call(name, *arguments, expect=0):
            assert getattr(driver, name)(*arguments) == expect, name
        def made(name, *arguments, expect=0):
            handle = c_void_p()
            call(name, byref(handle), *arguments, expect=expect)
            return handle
        call("cuInit", 0)
        call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0))
"""


def write_cubin(variable_bytes, stack_bytes=0):
    """It has one variable, named `table`, and says how much stack its kernels need."""
    names = b"\0.nv.global\0.nv.info\0table\0"
    info = struct.pack("<BBH", 3, 0x1B, 255) + struct.pack("<BBHII", 4, 0x12, 8, 1, stack_bytes)
    symbols = bytes(24) + struct.pack("<IBBHQQ", names.index(b"table"), 0x11, 0, 1, 0, variable_bytes)
    sections = [
        (0, 0, 0, 0, 0, 0),
        (1, 8, 3, 0, variable_bytes, 0),
        (names.index(b".nv.info"), 0x70000000, 0, 64, len(info), 0),
        (0, 2, 0, 80, len(symbols), 4),
        (0, 3, 0, 128, len(names), 0),
    ]
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", 2, 190, 1, 0, 0, 160, 0, 64, 0, 0, 64, 5, 4
    )
    table = b"".join(struct.pack("<IIQ8xQQI20x", *each) for each in sections)
    Path("kernels.cubin").write_bytes((header + info + symbols + names).ljust(160, b"\0") + table)


def test_an_engine_that_has_only_the_driver_runs_its_graphs():
    write_cubin(8 * MiB)
    program = """
        module, length = made("cuModuleLoad", b"kernels.cubin"), size()
        made("cuModuleGetGlobal_v2", byref(length), module, b"table")
        made("cuModuleGetGlobal_v2", None, module, b"absent", expect=500)
        assert (length.value, free_memory()) == (8 * MiB, 1016 * MiB)
        kernel = made("cuModuleGetFunction", module, b"step")
        made("cuMemAlloc_v2", size(100 * MiB))

        graph, parameters, read = made("cuGraphCreate", 0), (c_void_p * 9)(kernel), (c_void_p * 9)()
        nodes = [made("cuGraphAddKernelNode_v2", graph, None, size(0), parameters) for _ in range(2)]
        call("cuGraphAddDependencies_v2", graph, byref(nodes[0]), byref(nodes[1]), None, size(1))
        found, count = (c_void_p * 3)(), size(3)
        call("cuGraphGetNodes", graph, found, byref(count))
        call("cuGraphKernelNodeGetParams_v2", c_void_p(found[1]), read)
        assert (count.value, found[1], found[2], read[0]) == (2, nodes[1].value, None, kernel.value)
        instance = made("cuGraphInstantiateWithFlags", graph, size(0))
        call("cuGraphExecKernelNodeSetParams_v2", instance, nodes[0], parameters)
        call("cuGraphExecUpdate_v2", instance, graph, (c_void_p * 3)())
        call("cuGraphLaunch", instance, None)
        call("cuModuleUnload", module)
        assert free_memory() == 924 * MiB
    """
    result = rehearse_python(DRIVER + program)
    assert figure(result, "peak_bytes") == [100 * MiB]
    assert figure(result, "allowance_bytes") == [{"kernels": 8 * MiB, "graphs": 0, "nccl": 0}]


def test_a_library_lists_its_kernels():
    program = """
        library = made("cuLibraryLoadData", b"PTX", None, None, 0, None, None, 0)
        count, kernels = c_int(), (c_void_p * 2)()
        call("cuLibraryGetKernelCount", byref(count), library), call("cuLibraryEnumerateKernels", kernels, 2, library)
        assert (count.value, bool(kernels[0]), kernels[1]) == (1, True, None)
        allocate(1)
    """
    rehearse_python(DRIVER + program)


def test_a_module_that_has_no_room_is_refused():
    write_cubin(2048 * MiB)
    result = rehearse_python(DRIVER + '        made("cuModuleLoad", b"kernels.cubin")', verdict="out_of_memory")
    assert figure(result, "refused_bytes") == [2048 * MiB]


def test_a_larger_stack_is_kept_for_every_thread_of_the_card():
    write_cubin(0, stack_bytes=1024 + 512)
    program = DRIVER + '        for _ in range(2): call("cuModuleUnload", made("cuModuleLoad", b"kernels.cubin"))'
    result = rehearse("--gpu", "h100", "--", *python(program + "; allocate(1)"))
    assert figure(result, "allowance_bytes")[0]["kernels"] == 512 * 2048 * 132


def test_a_stream_that_waits_for_a_captured_event_joins_the_capture():
    program = """
        first, second, event = made("cuStreamCreate", 0), made("cuStreamCreate", 0), made("cuEventCreate", 0)
        def capture_of(stream):
            status, number = c_int(), size()
            call("cuStreamGetCaptureInfo_v3", stream, byref(status), byref(number), None, None, None, None)
            return status.value and number.value
        call("cuStreamBeginCapture_v2", first, 0), call("cuEventRecord", event, first)
        assert capture_of(first) and not capture_of(second)
        call("cuStreamWaitEvent", second, event, 0)
        assert capture_of(second) == capture_of(first)
        call("cuStreamEndCapture", first, byref(c_void_p()))
        assert not capture_of(second)
        allocate(1)
    """
    rehearse_python(DRIVER + program)


@pytest.mark.parametrize(("card", "share"), [("h100", 1), ("rtx3090", 4)])
def test_nccl_takes_its_buffers_at_the_first_large_message(card, share):
    program = f"""
        allocate(1)
        before, among = free_memory(), c_void_p()
        assert cuda.ncclCommInitRankScalable(byref(among), 2, 0) == 0
        for elements, taken in ((1, 492), (2**20, 1260), (2**20, 1260)):
            assert cuda.ncclAllReduce(None, None, size(elements), 0, 0, among, None) == 0
            assert before - free_memory() == taken * MiB // {share}
    """
    rehearse("--gpu", card, "--", *python(program))


def test_nccl_may_be_the_first_to_need_a_context():
    program = "assert cuda.ncclCommInitRankScalable(byref(c_void_p()), 2, 0) == 0; allocate(1)"
    rehearse("--gpu", "h100", "--", *python(program))


@pytest.fixture
def library_of_a_later_release():
    """It needs a file and a call of NVIDIA's that do not exist yet, and a call that loadproof's own cuBLAS lacks."""
    Path("next.c").write_text("int cunextCreate(void) { return 0; } int cublasNextGemm(void) { return 0; }")
    Path("next.map").write_text("libcunext.so.1 { cunext*; };")
    Path("engine.c").write_text(
        "int cunextCreate(void), cublasNextGemm(void); int (*gemm)(void) = cublasNextGemm;"
        "int create(void) { return cunextCreate(); } int multiply(void) { return gemm(); }"
    )
    flags = ["cc", "-shared", "-fPIC", "-Wl,-z,now", "-o"]
    subprocess.run([*flags, "next.so", "next.c", "-Wl,-soname,libcunext.so.1,--version-script=next.map"], check=True)
    subprocess.run([*flags, "engine.so", "engine.c", "./next.so"], check=True)
    return "allocate(1); engine = ctypes.CDLL('./engine.so'); "


def test_a_library_loads_whatever_it_imports_of_nvidias(library_of_a_later_release):
    rehearse_python(library_of_a_later_release + "assert not hasattr(cuda, 'cunextDestroy')")


@pytest.mark.parametrize(("use", "named"), [("create", "cunextCreate"), ("multiply", "cublasNextGemm")])
def test_to_make_such_a_call_is_named(library_of_a_later_release, use, named):
    assert named in rehearse_python(library_of_a_later_release + f"engine.{use}()", verdict="unavailable")["reason"]


@pytest.mark.parametrize("missing", ["./engine.so", "libcunext.so.1"])
def test_anything_else_that_is_missing_stays_so(missing):
    Path("engine.c").write_text("int custom_op(void); int run(void) { return custom_op(); }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "engine.so", "engine.c"], check=True)
    assert "OSError" in rehearse_python(f"ctypes.CDLL('{missing}')", verdict="inconclusive")["last_output"]


def test_a_library_still_finds_another_by_its_own_search_path():
    Path("lib").mkdir()
    Path("far.c").write_text("int far;")
    Path("near.c").write_text('#include <dlfcn.h>\nint finds(void) { return dlopen("libfar.so", RTLD_NOW) != 0; }')
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "lib/libfar.so", "far.c"], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "near.so", "near.c", "-Wl,-rpath,$ORIGIN/lib"], check=True)
    rehearse_python("allocate(1); assert ctypes.CDLL('./near.so').finds()")
