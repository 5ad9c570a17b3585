"""Mistakes about what a launch needs on the GPUs, and about whether it fits."""

from blind_common import Question, bug

RESERVE = 2**29


def output_bytes(q: Question) -> int:
    """A tied output is a copy of the token embeddings, which may share the input with other tables."""
    layers, elements = q.layers(), q.elements()
    if "output.weight" in elements:
        return int(layers["output"]["tensor_bytes"])
    tables = elements["token_embd.weight"] + elements.get("per_layer_token_embd.weight", 0)
    return int(layers["input"]["tensor_bytes"]) * elements["token_embd.weight"] // tables


@bug("gguf", "device_bytes", "ollama/ollama/pull/5117", "takes every block to be as large as the first")
def first_block_size(q: Question, right: int) -> int:
    sizes = [row["tensor_bytes"] for row in q.blocks()][: q.key("block_count") - q.key("nextn_predict_layers", 0)]
    return int(right - sum(sizes) + sizes[0] * len(sizes))


@bug(
    "gguf",
    "device_bytes",
    "gpustack/gguf-parser-go/issues/42",
    "offloads the output last, where llama.cpp offloads it first",
    takes=("gpu_layers",),
)
def output_last(q: Question, right: int) -> int:
    blocks = q.blocks()
    if not 0 < q["gpu_layers"] <= len(blocks):
        return right
    extra = blocks[-q["gpu_layers"]]
    return int(right - output_bytes(q) + extra["tensor_bytes"] + (extra["cache_bytes"] or 0))


@bug(
    "gguf",
    "device_bytes",
    "AlexsJones/llmfit/pull/204",
    "assumes that only models under 3B tie their output to the embeddings",
)
def tied_only_when_small(q: Question, right: int) -> int:
    elements = q.elements()
    if "output.weight" in elements or sum(elements.values()) < 3e9:
        return right
    return right - output_bytes(q)


@bug(
    "gguf",
    "device_bytes",
    "gpustack/gpustack/issues/1859",
    "caps the context at the trained length, though the engine does not",
)
def capped_context(q: Question, right: int) -> int:
    return q.right({"context": min(q["context"], q.key("context_length") or q["context"])})


@bug(
    "gguf",
    "device_bytes",
    "ikawrakow/ik_llama.cpp/pull/1422",
    "keeps fused gate and up experts on the GPU when experts move to the host",
    takes=("n_cpu_moe",),
)
def fused_experts_stay(q: Question, right: int) -> int:
    elements = q.elements()
    loaded = q.key("block_count") - q.key("nextn_predict_layers", 0)
    for i, row in enumerate(q.blocks()[: min(q["n_cpu_moe"], loaded)]):
        fused = elements.get(f"blk.{i}.ffn_gate_up_exps.weight")
        if fused:
            right += row["expert_bytes"] * fused // (fused + elements[f"blk.{i}.ffn_down_exps.weight"])
    return right


@bug("gguf", "fits", "midudev/canirun.ai/issues/31", "credits each GPU with the memory of the largest", "--devices 2")
def largest_card_for_all(q: Question, right: int) -> int:
    cards = q["device_memory"]
    return q.right({"device_memory": [max(cards)] * len(cards)})


@bug("gguf", "fits", "Osmantic/ODS/pull/3732", "sees only the first GPU", "--devices 4")
def first_card_only(q: Question, right: int) -> int:
    return q.right({"device_memory": q["device_memory"][:1]})


@bug(
    "gguf",
    "fits",
    "rammsguns/llm-rig/issues/85",
    "adds the GPUs into one pool, though a layer with its experts lies on one",
    "--devices 4",
    ("n_cpu_moe",),
)
def one_pool(q: Question, right: int) -> int:
    cards = q["device_memory"]
    return q.right({"device_memory": [sum(max(card - RESERVE, 0) for card in cards) + RESERVE]})


@bug(
    "gguf",
    "fits",
    "rammsguns/llm-rig/issues/66",
    "divides the cache by the count of GPUs when it tries the model on one",
    "--devices 2",
)
def divided_cache(q: Question, right: int) -> int:
    cards, cache = q["device_memory"], q.cache()["kv_bytes"]
    return right or q.right({"device_memory": [max(cards) + cache - cache // len(cards)]})


@bug("gguf", "fits", "ggml-org/llama.cpp/issues/19980", "decides before the projector is loaded", takes=("with",))
def late_projector(q: Question, right: int) -> int:
    return right or q.right({"with": None})


@bug(
    "gguf",
    "fits",
    "NousResearch/hermes-agent/issues/109551",
    "ignores the file's own list of sliding layers, and prices them as full",
)
def unread_sliding_list(q: Question, right: int) -> int:
    if not isinstance(q.key("attention.sliding_window_pattern"), list):
        return right
    return q.right({"swa_full": True})


@bug(
    "gguf",
    "fits",
    "ollama/ollama/issues/6160",
    "charges for the attention scores even with flash attention",
    takes=("flash_attn",),
)
def scores_despite_flash(q: Question, right: int) -> int:
    if not right or not q["flash_attn"] or not q.cache()["kv_bytes"]:
        return right
    heads = q.key("attention.head_count")
    scores = 4 * (max(heads) if isinstance(heads, list) else heads) * min(q["ubatch_size"], q["context"]) * q["context"]
    cards = [card - scores for card in q["device_memory"]]
    return q.right({"device_memory": cards}) if min(cards) > 0 else 0
