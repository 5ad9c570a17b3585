"""Reductions of the reports about caches and fits. Each starts from a right figure, and makes the report's mistake."""

from gguf_header import Header
from reduction import reduces
from serve import Message
from serving import ask, plan

GIB = 2**30
CACHE = "--format gguf --quantity cache_bytes"
DEVICE = "--quantity device_bytes"
FITS = "--quantity fits"


def cache(request: Message, *flags: str, **changed: object) -> int:
    return int(ask("estimate", request | changed, *flags)["cache"]["total_bytes"])


def parts(request: Message, **changed: object) -> dict[str, int]:
    """What one GPU holds, by purpose."""
    held = [each for each in plan(request | changed, [2**50])["allocations"] if each["pool"] == "device"]
    return {
        name: sum(each["bytes"] for each in held if each["purpose"] == name)
        for name in {each["purpose"] for each in held}
    }


def need(request: Message, **changed: object) -> int:
    return sum(parts(request, **changed).values())


@reduces("gpustack/gguf-parser-go/issues/31", CACHE)
def first_layers_heads(request: Message) -> int:
    """takes one number of KV heads where there is a list"""
    heads = Header(request["path"]).get("attention.head_count_kv")
    if not isinstance(heads, list) or 0 in heads:
        return cache(request)
    return int(cache(request) * heads[0] * len(heads) // sum(heads))


@reduces("gpustack/gguf-parser-go/issues/32 gpustack/gpustack/issues/2101", CACHE)
def no_window(request: Message) -> int:
    """gives sliding layers a cache of full length"""
    return cache(request, "--swa-full")


@reduces("NVIDIA/TensorRT-LLM/pull/16707", CACHE)
def mla_keeps_values(request: Message) -> int:
    """counts keys and values where MLA keeps one latent"""
    return cache(request) * (2 if Header(request["path"]).get("attention.key_length_mla") else 1)


@reduces("ollama/ollama/issues/10128", CACHE)
def always_f16(request: Message) -> int:
    """sizes a quantised cache as f16"""
    return cache(request, **{name: "f16" for name in ("cache_type_k", "cache_type_v") if "q" in request[name]})


@reduces("ollama/ollama/pull/18198", CACHE)
def head_from_the_embedding(request: Message) -> int:
    """works a head's length out from the embedding, where it is stated"""
    header = Header(request["path"])
    stated, heads = header.get("attention.key_length"), header.get("attention.head_count")
    if not stated or not isinstance(heads, int) or heads == 0:
        return cache(request)
    return int(cache(request) * (header.get("embedding_length") // heads) // stated)


@reduces("lablup/mlxcel/pull/68", CACHE)
def one_sequence(request: Message) -> int:
    """sizes one sequence, however many there are"""
    return cache(request, parallel=1, context=request["context"] // request["parallel"])


@reduces("ollama/ollama/issues/12692", CACHE)
def every_layer_attends(request: Message) -> int:
    """gives a hybrid's recurrent layers a KV cache"""
    heads = Header(request["path"]).get("attention.head_count_kv")
    if not isinstance(heads, list) or 0 not in heads:
        return cache(request)
    of_attending_layers = int(ask("estimate", request)["cache"]["kv_bytes"])
    return cache(request) + of_attending_layers * heads.count(0) // (len(heads) - heads.count(0))


@reduces("unslothai/unsloth/pull/6312", CACHE)
def mtp_as_a_share(request: Message) -> int:
    """takes the MTP draft's cache for 5% of the model's"""
    return round(cache(request, spec_type="none") * (1.05 if request["spec_type"] == "draft-mtp" else 1))


@reduces("ggml-org/llama.cpp/issues/23472", DEVICE)
def no_mtp_buffers(request: Message) -> int:
    """leaves out all that MTP drafts add"""
    return need(request, spec_type="none")


@reduces("unslothai/unsloth/pull/9929", DEVICE)
def tied_output_once(request: Message) -> int:
    """forgets that a tied output is a second copy of the embeddings"""
    first = Header(request["path"])
    if "split.count" in first.keys or any(tensor.name == "output.weight" for tensor in first.tensors):
        return need(request)
    return need(request) - first.tensors[1].offset


@reduces("AlexsJones/llmfit/issues/230", DEVICE)
def active_parameters(request: Message) -> int:
    """sizes experts by those that a token uses"""
    header = Header(request["path"])
    unused = 1 - header.get("expert_used_count", 1) / header.get("expert_count", 1)
    return int(need(request) - unused * (ask("estimate", request)["banks"] or {}).get("payload_bytes", 0))


@reduces("gpustack/gpustack/issues/2412", DEVICE)
def step_of_the_whole_context(request: Message) -> int:
    """sizes the compute buffer for a step as long as the context"""
    return need(request) + parts(request)["compute"] * max(request["context"] // request["ubatch_size"] - 1, 0)


@reduces("ollama/ollama/issues/10911 ollama/ollama/issues/10359", DEVICE)
def scores_despite_flash_attention(request: Message) -> int:
    """adds every head's scores, which flash attention never holds"""
    heads = Header(request["path"]).get("attention.head_count", 0)
    most_heads: int = max(heads) if isinstance(heads, list) else heads
    return need(request) + int(4 * most_heads * request["context"] * request["ubatch_size"])


@reduces("unslothai/unsloth/pull/4623", FITS)
def no_cache(request: Message) -> int:
    """fits the weights and a margin, and not the cache"""
    return parts(request)["weights"] + GIB <= int(request["device_memory"][0])


@reduces("ollama/ollama/issues/13494", FITS)
def unsigned_room(request: Message) -> int:
    """takes its reserve off the free memory in unsigned numbers"""
    return need(request) <= int(request["device_memory"][0] - 457 * 2**20) % 2**64


@reduces("jundot/omlx/issues/137", FITS)
def reserves_eight_gib(request: Message) -> int:
    """sets 8 GiB aside, which leaves a small machine nothing"""
    return need(request) <= int(request["device_memory"][0] - 8 * GIB)


@reduces("AlexsJones/llmfit/issues/302", FITS)
def at_the_trained_context(request: Message) -> int:
    """judges at the trained context, whatever is asked for"""
    return need(request, context=0) <= int(request["device_memory"][0])


@reduces("AlexsJones/llmfit/pull/898", FITS)
def unknown_is_no(request: Message) -> int:
    """says no where it has no figure, here for a model with no attention"""
    has_a_figure = bool(Header(request["path"]).get("attention.head_count"))
    return has_a_figure and need(request) <= int(request["device_memory"][0])


@reduces("AlexsJones/llmfit/pull/813", FITS)
def compared_with_itself(request: Message) -> int:
    """compares the need with itself, once that is over the memory"""
    needed, memory = need(request), request["device_memory"][0]
    return bool(needed * 1.2 <= memory or needed > 1.5 * memory)


@reduces("raullenchai/Rapid-MLX/pull/3159", FITS)
def no_headroom(request: Message) -> int:
    """admits any model whose files fit"""
    return bool(ask("estimate", request)["weight_bytes"] <= request["device_memory"][0])


@reduces("ggml-org/llama.cpp/pull/18070", f"{FITS} --devices 2")
def returns_on_the_sum(request: Message) -> int:
    """returns early where the GPUs together have room"""
    return need(request) <= sum(request["device_memory"])


@reduces("ggml-org/llama.cpp/pull/18354", f"{FITS} --devices 2")
def last_gpu_unchecked(request: Message) -> int:
    """fills the first GPU, and does not check that the rest fits the next"""
    return bool(request["device_memory"][0] >= need(request) // 2 + GIB // 2)


@reduces("gpustack/gpustack/issues/1249", f"{FITS} --devices 4")
def shares_by_the_largest(request: Message) -> int:
    """counts the GPUs that it needs by the largest one"""
    return bool(need(request) + GIB <= max(request["device_memory"]) * len(request["device_memory"]))
