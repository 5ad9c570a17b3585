"""Reductions of the reports about files and headers. Each is right on a plain checkpoint."""

import json
import math
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from gguf_header import Header
from reduction import Reduction, reduces
from serve import Message

BY_STAT = "--profile stat-only"
TENSORS = "--quantity tensor_bytes"
GGUF = "--format gguf"
INDEX = "model.safetensors.index.json"


def estimate(request: Message, *flags: str) -> Message:
    """The right answer, for a fault to start from."""
    parsed: Message = json.loads(
        subprocess.check_output([os.environ["LOADPROOF"], "estimate", "--json", request["path"], *flags])
    )
    return parsed


def right(request: Message) -> int:
    return int(estimate(request)[request["quantity"]])


def index_of(request: Message) -> Message:
    path = Path(request["path"], INDEX)
    parsed: Message = json.loads(path.read_bytes()) if path.exists() else {}
    return parsed


def shards(request: Message) -> set[Path]:
    folder = Path(request["path"])
    index = index_of(request)
    if "weight_map" in index:
        return {folder / name for name in index["weight_map"].values()}
    return {path for path in folder.glob("*.safetensors") if not path.name.startswith("._")}


def size_of(paths: set[Path]) -> int:
    if not paths or not all(path.is_file() for path in paths):
        raise FileNotFoundError
    return sum(path.stat().st_size for path in paths)


# What the faults of a stat-only estimator start from. It must pass, or they could be caught for something else.
CONTROL = Reduction("control", BY_STAT, lambda request: size_of(shards(request)))


def header_of(path: Path, most: int = 2**27) -> Message:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header: Message = json.loads(file.read(min(length, most)))
    return {name: entry for name, entry in header.items() if name != "__metadata__"}


def sum_over_tensors(request: Message, size: Callable[[str, Message], int]) -> int:
    right(request)
    return sum(size(name, entry) for path in shards(request) for name, entry in header_of(path).items())


def span_of(entry: Message) -> int:
    return int(entry["data_offsets"][1] - entry["data_offsets"][0])


def beside(request: Message, pattern: str) -> set[Path]:
    return {path for path in Path(request["path"]).glob(pattern) if path.is_file()}


@reduces("gpustack/gpustack/issues/2257 sgl-project/sglang/pull/35107", f"{BY_STAT} --loads index")
def every_set_of_shards(request: Message) -> int:
    """adds a second set of weights that lies beside the indexed one"""
    return size_of(shards(request) | beside(request, "[!.]*.safetensors"))


@reduces("gpustack/gpustack/issues/2699", BY_STAT)
def copies_in_subfolders(request: Message) -> int:
    """adds the copies in subfolders"""
    return size_of(shards(request) | beside(request, "*/*.safetensors"))


@reduces("Blaizzy/nativ/pull/370", TENSORS)
def trusts_total_size(request: Message) -> int:
    """trusts the index's total_size"""
    true = right(request)
    return int(float(index_of(request).get("metadata", {}).get("total_size", true)))


@reduces("exo-explore/exo/pull/1956", BY_STAT)
def needs_total_size(request: Message) -> int:
    """gives zero where the index has no total_size"""
    size = size_of(shards(request))
    return size if "total_size" in index_of(request).get("metadata", {"total_size": 0}) else 0


@reduces("sgl-project/sglang/pull/21457", BY_STAT)
def own_files_only(request: Message) -> int:
    """misses shards in subfolders"""
    size_of(shards(request))
    return sum(path.stat().st_size for path in shards(request) if path.parent == Path(request["path"]))


@reduces("osaurus-ai/vmlx-swift/pull/388", f"{BY_STAT} --loads folder")
def only_the_index(request: Message) -> int:
    """misses a file that the engine loads and the index does not name"""
    return size_of(shards(request))


@reduces("vllm-project/vllm/pull/54230", f"{TENSORS} --loads folder")
def only_indexed_tensors(request: Message) -> int:
    """counts only the indexed tensors of a shard that is loaded whole"""
    names = index_of(request).get("weight_map")
    others = beside(request, "[!.]*.safetensors") - shards(request)
    of_others = sum(span_of(entry) for path in others for entry in header_of(path).values())
    return of_others + sum_over_tensors(
        request, lambda name, entry: span_of(entry) if not names or name in names else 0
    )


@reduces("unslothai/unsloth/pull/11301", BY_STAT)
def follows_one_link(request: Message) -> int:
    """follows a link for one hop"""
    size_of(shards(request))
    return sum(
        (path.parent / path.readlink() if path.is_symlink() else path).lstat().st_size for path in shards(request)
    )


@reduces("MiaAI-Lab/GLM-5.3-Flash-EXL3-2x-DGX-Sparks/pull/153", BY_STAT)
def skips_dangling_links(request: Message) -> int:
    """passes over a link whose blob is gone"""
    return size_of({path for path in shards(request) if path.exists() or not path.is_symlink()})


@reduces("huggingface/diffusers/pull/13559", "")
def counts_a_pointer(request: Message) -> int:
    """takes a Git LFS pointer for the weights"""
    size = size_of(shards(request))
    is_a_pointer = (path.stat().st_size < 200 and path.read_bytes().startswith(b"version") for path in shards(request))
    return size if any(is_a_pointer) else right(request)


@reduces("osaurus-ai/vmlx-swift/pull/217", TENSORS)
def ignores_the_length(request: Message) -> int:
    """does not compare a shard's length with its header"""
    try:
        return right(request)
    except subprocess.CalledProcessError as error:
        if b'"truncated"' not in error.stdout:
            raise
    return sum(span_of(entry) for path in shards(request) for entry in header_of(path).values())


@reduces("kunpengtalk/OmniStudio/pull/21", GGUF)
def trusts_the_size(request: Message) -> int:
    """takes a file of the full size for a finished one, whatever it starts with"""
    with Path(request["path"]).open("rb") as file:
        is_a_gguf = file.read(4) == b"GGUF"
    size = Path(request["path"]).stat().st_size
    return right(request) if is_a_gguf or size < 4096 else size


@reduces("SceneWorks/SceneWorks/pull/1338", f"{BY_STAT} --loads index")
def counts_macos_twins(request: Message) -> int:
    """counts macOS's ._ files"""
    return size_of(shards(request) | beside(request, "._*.safetensors"))


@reduces("huggingface/huggingface.js/pull/1954", BY_STAT)
def caps_the_index(request: Message) -> int:
    """reads 20 MB of an index"""
    if index_of(request):
        json.loads(Path(request["path"], INDEX).read_bytes()[:20_000_000])
    return size_of(shards(request))


@reduces("huggingface/huggingface_hub/issues/4602", TENSORS)
def forgets_the_prefix(request: Message) -> int:
    """forgets the length's own 8 bytes as it asks whether its first read of 100,000 holds the header"""
    true = right(request)
    for path in shards(request):
        with path.open("rb") as file:
            if int.from_bytes(file.read(8), "little") <= 100_000:
                header_of(path, most=100_001 - 8)
    return true


@reduces("ai-dynamo/dynamo/pull/3043", "--quantity bank_bytes")
def needs_strict_json(request: Message) -> int:
    """rejects a config with Infinity in it"""
    json.loads(Path(request["path"], "config.json").read_bytes(), parse_constant=int)
    return int(estimate(request)["banks"]["total_bytes"])


@reduces("safetensors/safetensors/issues/839", TENSORS)
def whole_bytes_only(request: Message) -> int:
    """gives a dtype of under 8 bits a whole byte"""
    return sum_over_tensors(request, lambda _, entry: max(span_of(entry), math.prod(entry["shape"])))


@reduces("odysseus-dev/odysseus/pull/390", TENSORS)
def discounts_twice(request: Message) -> int:
    """scales packed weights down to 4 bits again"""
    return sum_over_tensors(request, lambda _, entry: span_of(entry) // (8 if entry["dtype"] == "I32" else 1))


@reduces("Quartermaster-Labs/Quartermaster/pull/15", f"{GGUF} {BY_STAT}")
def first_part_only(request: Message) -> int:
    """sizes a split GGUF by its first part"""
    return size_of({Path(request["path"])})


@reduces("mudler/LocalAI/pull/10707", f"{GGUF} {BY_STAT}")
def every_gguf(request: Message) -> int:
    """adds up every GGUF in the folder"""
    estimate(request)
    return size_of({Path(request["path"]), *Path(request["path"]).parent.glob("*.gguf")})


@reduces("gpustack/gguf-parser-go/issues/38", f"{GGUF} {TENSORS}")
def knows_old_types(request: Message) -> int:
    """knows no type id past 39"""
    true = right(request)
    if any(tensor.type_id > 39 for tensor in Header(request["path"]).tensors):
        raise KeyError
    return true


@reduces("PrismML-Eng/llama.cpp/issues/167", f"{GGUF} {TENSORS}")
def one_layout_for_an_id(request: Message) -> int:
    """does not notice that the offsets are those of a fork's block size"""
    try:
        return right(request)
    except subprocess.CalledProcessError as error:
        if b"offset" not in error.stdout and b"block size" not in error.stdout:
            raise
    return Header(request["path"]).tensors[-1].offset


@reduces("gpustack/gguf-parser-go/issues/46", f"{GGUF} {TENSORS}")
def no_empty_tensors(request: Message) -> int:
    """fails on a tensor with no elements"""
    true = right(request)
    if any(0 in tensor.shape for tensor in Header(request["path"]).tensors):
        raise ZeroDivisionError
    return true


@reduces("gpustack/gpustack/issues/548", GGUF)
def needs_the_suffix(request: Message) -> int:
    """knows a GGUF by its suffix"""
    if not request["path"].endswith(".gguf"):
        raise ValueError
    return right(request)


@reduces("FlashML-org/FreeToken/issues/194", f"{GGUF} --quantity bank_bytes")
def no_bank_padding(request: Message) -> int:
    """leaves out the padding of mixed quantisations' banks"""
    return int(estimate(request)["banks"]["payload_bytes"])


@reduces("FlashML-org/FreeToken/pull/196", f"{GGUF} --quantity bank_bytes")
def no_banks_for_gguf(request: Message) -> int:
    """has no bank estimate for a GGUF"""
    estimate(request)
    return 0


@reduces("alvarobartt/hf-mem/issues/33", BY_STAT)
def mixes_units(request: Message) -> int:
    """gives GiB, and calls them GB"""
    return round(size_of(shards(request)) / 2**30 * 10**9)
