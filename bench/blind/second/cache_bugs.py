"""Mistakes about the KV cache and the recurrent state."""

from blind_common import Question, bug

# These are the bytes of 32 elements.
BLOCK_BYTES = {
    "f32": 128,
    "f16": 64,
    "bf16": 64,
    "q8_0": 34,
    "f8_e4m3": 32,
    "q5_1": 24,
    "q5_0": 22,
    "q4_1": 20,
    "q4_0": 18,
    "iq4_nl": 18,
}
WINDOWS = ("kv_unified", "swa_full")


def padded(cells: int) -> int:
    return -(-cells // 256) * 256


@bug(
    "gguf",
    "cache_bytes",
    "gpustack/gguf-parser-go/issues/31",
    "takes the first entry of a list of KV heads for every layer",
)
def first_kv_heads(q: Question, right: int) -> int:
    heads = q.key("attention.head_count_kv")
    if not isinstance(heads, list):
        return right
    if heads[0] == 0:
        return int(q.cache()["state_bytes"])
    pairs = zip(q.block_caches(), heads, strict=False)
    return right + sum(size * heads[0] // int(count) - size for size, count in pairs if count)


@bug(
    "gguf",
    "cache_bytes",
    "unslothai/unsloth/pull/5225",
    "gives a cache to the last layers, which share an earlier layer's",
    takes=WINDOWS,
)
def shared_layers(q: Question, right: int) -> int:
    shared = q.key("attention.shared_kv_layers", 0)
    if not shared:
        return right
    sizes, slides = q.block_caches(), q.sliding()
    by_kind = {kind: size for kind, size in zip(slides, sizes, strict=True) if size}
    pattern = q.key("attention.sliding_window_pattern")
    if not isinstance(pattern, list):
        period = slides.index(False) + 1
        pattern = [slides[i % period] for i in range(len(sizes))]
    return right + sum(by_kind[bool(pattern[i])] for i in range(len(sizes) - shared, len(sizes)) if not sizes[i])


@bug(
    "gguf",
    "cache_bytes",
    "unslothai/unsloth/pull/7530",
    "gives a sliding layer two windows for each sequence, whatever the ubatch",
    takes=WINDOWS,
)
def two_windows(q: Question, right: int) -> int:
    window = q.key("attention.sliding_window")
    if not window or q["swa_full"]:
        return right
    streams = 1 if q["kv_unified"] else q["parallel"]
    cells = padded(-(-q["context"] // streams))
    wrong = min(cells, padded(2 * window * q["parallel"] // streams))
    rows = zip(q.sliding(), q.block_caches(), q.block_caches(swa_full=True), strict=True)
    return right + sum(full * wrong // cells - size for slides, size, full in rows if slides)


@bug(
    "gguf",
    "cache_bytes",
    "gpustack/gguf-parser-go/issues/32",
    "gives a cache to the MTP blocks that block_count includes",
)
def mtp_blocks(q: Question, right: int) -> int:
    extra = q.key("nextn_predict_layers", 0)
    if not extra:
        return right
    return right + int(extra * q.block_caches()[q.key("block_count") - extra - 1])


@bug(
    "gguf",
    "cache_bytes",
    "ollama/ollama/pull/6276",
    "takes q8_0 for half of f16 and q4_0 for a quarter, without their scales",
)
def no_block_scales(q: Question, right: int) -> int:
    figure = right
    for kind in ("q8_0", "q4_0"):
        widened = {side: "f16" for side in ("cache_type_k", "cache_type_v") if q[side] == kind}
        if widened:
            blocks = (q.right(widened) - right) // (BLOCK_BYTES["f16"] - BLOCK_BYTES[kind])
            figure -= 2 * blocks
    return figure


@bug("gguf", "cache_bytes", "tmac1973/llama-toolchest/pull/180", "leaves out the recurrent state of a hybrid model")
def no_hybrid_state(q: Question, right: int) -> int:
    return int(q.cache()["kv_bytes"]) or right


@bug(
    "gguf",
    "cache_bytes",
    "unslothai/unsloth/pull/7530",
    "misses that values are padded to the widest layer without flash attention",
    takes=(*WINDOWS, "flash_attn"),
)
def unpadded_values(q: Question, right: int) -> int:
    return q.right({"flash_attn": True})


@bug(
    "gguf",
    "cache_bytes",
    "ollama/ollama/pull/17201",
    "uses one head size for keys and values, where the file states two",
)
def one_head_size(q: Question, right: int) -> int:
    keys, values = q.key("attention.key_length"), q.key("attention.value_length")
    if not keys or not values or keys == values or q.key("attention.key_length_mla"):
        return right
    k, v = BLOCK_BYTES[q["cache_type_k"]], BLOCK_BYTES[q["cache_type_v"]]
    size = q.cache()["kv_bytes"]
    return int(right - size + size * (k + v) * keys // (k * keys + v * values))


@bug(
    "safetensors",
    "cache_bytes",
    "ai-dynamo/dynamo/pull/14431",
    "derives the head size from hidden_size though the config states head_dim",
)
def derived_head_dim(q: Question, right: int) -> int:
    config = q.config()
    if not config.get("head_dim") or config.get("kv_lora_rank"):
        return right
    size = q.cache()["kv_bytes"]
    return int(right - size + size * (config["hidden_size"] // config["num_attention_heads"]) // config["head_dim"])


@bug(
    "safetensors",
    "cache_bytes",
    "manjunathshiva/turboquant-mlx/pull/52",
    "does not read hybrid_override_pattern, and gives every layer keys and values",
)
def unread_hybrid_pattern(q: Question, right: int) -> int:
    config = q.config()
    pattern = config.get("hybrid_override_pattern")
    if not pattern or config.get("layer_types"):
        return right
    size = q.cache()["kv_bytes"]
    return int(right - size + size // pattern.count("*") * len(pattern))


@bug(
    "safetensors",
    "cache_bytes",
    "redhat-performance/configiq/issues/112",
    "lets a checkpoint's FP8 cache scheme outrank the launch's cache types",
)
def checkpoint_cache_type(q: Question, right: int) -> int:
    inner = q.config().get("quantization_config") or {}
    beside = q.document("hf_quant_config.json").get("quantization") or {}
    if not inner.get("kv_cache_scheme") and "FP8" not in (
        inner.get("kv_cache_quant_algo"),
        beside.get("kv_cache_quant_algo"),
    ):
        return right
    cache = q.cache(cache_type_k="f16", cache_type_v="f16")
    return int(cache["kv_bytes"] // 2 + cache["state_bytes"])


@bug(
    "safetensors",
    "cache_bytes",
    "alvarobartt/hf-mem/issues/60",
    "gives no cache to the layers that layer_types calls sliding",
)
def only_full_layers(q: Question, right: int) -> int:
    kinds = q.config().get("layer_types") or []
    if "full_attention" not in kinds:
        return right
    return right - sum(size for size, kind in zip(q.block_caches(), kinds, strict=False) if kind == "sliding_attention")
