"""Mistakes about the sizes of files and tensors."""

import json
import math

from blind_common import Question, bug


@bug(
    "safetensors",
    "weight_bytes",
    "gpustack/gpustack/issues/2257",
    "adds the consolidated copy to the indexed shards",
    "--loads index",
)
def consolidated_copy(q: Question, right: int) -> int:
    counted = set(q.files())
    return right + sum(
        path.stat().st_size for path in q.folder.glob("consolidated*.safetensors") if path not in counted
    )


@bug(
    "safetensors",
    "weight_bytes",
    "unslothai/unsloth/pull/10558",
    "takes every .bin, .pt and .pth file under the folder for weights",
)
def pickles_as_weights(q: Question, right: int) -> int:
    if not q.path.is_dir():
        return right
    return right + sum(path.stat().st_size for path in q.path.rglob("*") if path.suffix in (".bin", ".pt", ".pth"))


@bug(
    "safetensors",
    "weight_bytes",
    "raullenchai/Rapid-MLX/pull/1584",
    "counts a Hub cache's weights once as blobs and again for each link",
)
def blobs_and_links(q: Question, right: int) -> int:
    if not (q.path / "blobs").is_dir():
        return right
    links = [path for path in (q.path / "snapshots").rglob("*.safetensors") if path.is_symlink()]
    if not links:
        return right
    return sum(path.stat().st_size for path in [*links, *{link.resolve() for link in links}])


@bug(
    "safetensors",
    "tensor_bytes",
    "AlexsJones/llmfit/issues/1045",
    "takes each packed word of a quantised weight for one four-bit value",
)
def packed_words(q: Question, right: int) -> int:
    for path in q.files():
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        for name, tensor in header.items():
            if name.endswith(("qweight", "weight_packed")) and tensor["dtype"] == "I32":
                words = math.prod(tensor["shape"])
                right += words // 2 - 4 * words
    return right


@bug("gguf", "weight_bytes", "gpustack/gpustack/issues/1736", "counts only the first part of a split model")
def first_part(q: Question, right: int) -> int:
    return min(q.files()).stat().st_size


@bug("gguf", "tensor_bytes", "paiml/aprender/issues/3453", "gives a Q4_1 block the 18 bytes of a Q4_0 block")
def q4_1_as_q4_0(q: Question, right: int) -> int:
    stored = q.sizes()["breakdown"]["by_type"].get("q4_1", {"bytes": 0})["bytes"]
    return right - int(stored) // 20 * 2
