"""PyPI's CUDA build of torch, with none of NVIDIA's wheels beside it."""

import json
import textwrap
from pathlib import Path

import pytest
from program import GiB, MiB
from rehearsals import engine, figure, needs_virtual_gpus, rehearse

pytestmark = needs_virtual_gpus

WORKLOAD = """
    import json, torch, torch.distributed as ranks
    from torch.nn import functional

    def new(*shape): return torch.empty(*shape, dtype=torch.bfloat16, device="cuda")
    def outside_torch():
        free, total = torch.cuda.mem_get_info()
        return total - free - torch.cuda.memory_reserved()

    seen = {"at_first": outside_torch()}
    new(4096, 4096) @ new(4096, 4096)
    seen |= {"product": torch.cuda.max_memory_allocated(), "after_a_kernel": outside_torch()}
    functional.scaled_dot_product_attention(*[new(1, 8, 512, 128)] * 3)
    torch.special.erfcx(new(8).float())
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        new(64, 64).relu()
    graph.replay()
    ranks.init_process_group("nccl", store=ranks.TCPStore("127.0.0.1", 0, 1, True), rank=0, world_size=1)
    ranks.all_reduce(new(2**20))
    ranks.destroy_process_group()
    try:
        new(2**36)
    except torch.OutOfMemoryError:
        print(json.dumps(seen))
"""


def test_torch_takes_what_it_took_on_an_h100():
    command = [engine("torch/bin/python"), "-c", textwrap.dedent(WORKLOAD)]
    result = rehearse("--gpu", "h100", "--reserve", "527MiB", "--", *command)
    seen = json.loads(result["last_output"].splitlines()[-1])
    # Three matrices, and cuBLAS's workspace. A real card gave the same.
    assert seen["product"] == 134_217_728
    assert seen["at_first"] == 527 * MiB < seen["after_a_kernel"]
    (allowed,) = figure(result, "allowance_bytes")
    assert allowed["nccl"] == 492 * MiB and 70 * MiB < allowed["graphs"] < 71 * MiB
    assert figure(result, "refused_bytes") == [128 * GiB]


@pytest.mark.parametrize(
    ("work", "operation"),
    [
        ("x[x > 0]", "nonzero"),
        ("x.unique()", "unique"),
        ("del x; torch.cuda.empty_cache(); torch.ones(8, device='cuda').nonzero()", None),
        ("x.sum().item(), bool(x.any()), x.repeat_interleave(2)", None),
    ],
)
def test_a_size_that_depends_on_values_settles_nothing(work, operation):
    command = [engine("torch/bin/python"), "-c", f"import torch; x = torch.rand(2**24, device='cuda'); {work}"]
    result = rehearse("--gpu", "h100", "--", *command, verdict="inconclusive" if operation else "fits")
    assert not operation or f"`{operation}`" in result["reason"]


def test_vllm_repeats_scales_by_widths_that_it_has_put_on_the_gpu():
    loader = Path("vllm/model_executor/model_loader/utils.py")
    loader.parent.mkdir(parents=True)
    loader.write_text(
        "import torch\ndef process_weights_after_loading():\n"
        "    scales = torch.ones(2, device='cuda')\n"
        "    assert scales[0] > 0.0 and len(scales.repeat_interleave(torch.tensor([3]).to('cuda'))) == 6\n"
        "    return scales.repeat_interleave(scales.new_tensor([3, 4], dtype=torch.int64))"
    )
    program = "from vllm.model_executor.model_loader.utils import *; assert len(process_weights_after_loading()) == 7"
    rehearse("--gpu", "h100", "--", engine("torch/bin/python"), "-c", program)
