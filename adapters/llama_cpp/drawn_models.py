"""Draws a model as keys alone, and has llama.cpp say which tensors go with them. So it needs no template of ours."""

import random
import re
import subprocess
from pathlib import Path

from sparse_gguf import TYPES, Json, outline_of, write_gguf

# What each architecture is made of. Those that are not named here are drawn from loadproof's own templates.
TRAITS = {
    "plain": "clover_moe k2-horizon laguna minimax-01 minimax-m3 zaya1 zonos3",
    "dense": "domynedge gemma4 graniteswitch hrm_text lfm3 limite moshi muse-glimmer nanbeige pockettts qwen3 "
    "qwen35 qwen3tts ricursive sensenova_u1 spark2_5 talkie",
    "mla": "bailingmoe3 deepseek2 deepseek32 dots3note glm-dsa glm5-next hy_v4 kimi-k3 kimi-k31 kimi-linear "
    "mistral-large4 mistral4 xing4_0",
    "listed windows": "beam domynedge dots3note flint gemma4 granite_swa inkling2 inkling2_loop kolibri1 lfm3 "
    "maion-coder maple mimo2 muse-spark spark2_5 step35",
    "layers with no heads": "bailingmoe3 glm5-next kimi-k3 kimi-k31 kimi-linear lfm3",
    "mtp": "bailingmoe3 cohere2moe deepseek2 deepseek32 deepseek4 glm-dsa glm4moe glm5-next hy_v3 mellum qwen35 "
    "qwen35moe qwen3next qwen4exp step35 xing4_0",
    "compressed": "deepseek4 deepseek41",
}

# These have experts that work in a narrower space than the embedding.
LATENT_KEYS = dict.fromkeys(["maion-coder", "muse-spark", "zonos3"], "moe_latent_size")
LATENT_KEYS |= dict.fromkeys(["kimi-k3", "kimi-k31"], "expert_latent_length")

# llama.cpp asks some architecture for each of these, and none bears on memory.
CONSTANTS: Json = {
    **dict.fromkeys(["attention.layer_norm_epsilon", "attention.layer_norm_rms_epsilon", "post_norm_epsilon"], 1e-5),
    **dict.fromkeys(["hyper_connection.epsilon"], 1e-5),
    **dict.fromkeys(["logit_scale", "residual_scale", "expert_weights_scale", "hyper_connection.magnitude"], 1.5),
    **dict.fromkeys(["activation.situ_beta", "activation.situ_linear_beta", "attention.log_scale_alpha"], 2.0),
    **dict.fromkeys(["attention.qk_clip", "attention.relative_clip"], 3.0),
    **dict.fromkeys(["swiglu_clamp_exp", "final_logit_softcapping"], 20.0),
    **dict.fromkeys(["rope.freq_base_swa", "rope.freq_base_spatial", "attention.compress_rope_freq_base"], 5e4),
    "attention.scale": 0.125,
    "kda.gate_lower_bound": -4.0,
    "expert_weights_norm": True,
}

# The sizes of parts that few architectures have.
SMALL_SIZES: Json = {
    "ssm.conv_kernel": 4,
    "ssm.state_size": 128,
    "kda.head_dim": 128,
    "shortconv.l_cache": 3,
    "hyper_connection.count": 4,
    "hyper_connection.low_rank": 256,
    "hyper_connection.sinkhorn_iterations": 20,
    "attention.indexer.key_length": 128,
    "attention.indexer.kpool": 4,
    "attention.indexer.block_size": 128,
    "attention.indexer.local_blocks": 1,
    "attention.relative_length": 16,
    "attention.relative_extent": 512,
    "attention.log_scale_floor": 128,
    "router_hidden_size": 256,
    "loop.gate_rank": 32,
}


def has(keys: Json, trait: str) -> bool:
    return keys["architecture"] in TRAITS[trait].split()


def is_drawn_as_keys(architecture: str) -> bool:
    return any(architecture in names.split() for names in TRAITS.values())


def draw_body(draw: random.Random, architecture: str) -> Json:
    embedding = draw.choice([2048, 3072, 4096, 6144, 7168])
    head_length = draw.choice([64, 128, 128, 128, 256])
    state_heads = draw.choice([16, 32, 64])
    return {
        "architecture": architecture,
        "block_count": 12 * draw.randint(1, 4),
        "context_length": 2**18,
        "vocab_size": draw.choice([4096, 4096, 32_000]),
        "embedding_length": embedding,
        "feed_forward_length": embedding * draw.randint(2, 4),
        "attention.head_count": draw.choice([16, 32, 64]),
        "attention.head_count_kv": draw.choice([2, 4, 8]),
        "attention.key_length": head_length,
        "attention.value_length": head_length,
        "attention.sliding_window": draw.choice([128, 512, 1024, 4096]),
        "attention.q_lora_rank": draw.choice([768, 1536, 2048]),
        "attention.kv_lora_rank": 512,
        "attention.indexer.head_count": draw.choice([32, 64]),
        "attention.indexer.top_k": draw.choice([512, 2048]),
        "attn_res.block_size": draw.choice([2, 4]),
        "full_attention_interval": draw.choice([3, 4]),
        "rope.dimension_sections": [16, 8, 8, 0],
        "ssm.time_step_rank": state_heads,
        "ssm.inner_size": state_heads * 128,
        "ssm.group_count": draw.choice([8, 16]),
    }


def draw_experts(draw: random.Random, keys: Json) -> Json:
    name, width = keys["architecture"], draw.choice([512, 768, 1024, 2048])
    return {
        "expert_count": draw.choice([32, 64, 128, 256]),
        "expert_used_count": draw.choice([4, 6, 8]),
        "expert_shared_count": 1,
        "expert_feed_forward_length": width,
        "expert_shared_feed_forward_length": width,
        "expert_gating_func": 4 if has(keys, "compressed") else 2,
        **({LATENT_KEYS[name]: keys["embedding_length"] // 2} if name in LATENT_KEYS else {}),
        "leading_dense_block_count": draw.randint(1, 3),
        "interleave_moe_layer_step": draw.randint(1, 2),
    }


def draw_layers(draw: random.Random, keys: Json) -> None:
    trunk = keys["block_count"]
    if has(keys, "mtp") and draw.randrange(3) > 0:
        keys |= {"block_count": trunk + 1, "nextn_predict_layers": 1}
    layers = range(keys["block_count"])
    if has(keys, "mla"):
        turned = 0 if keys["architecture"] == "glm5-next" else 64
        keys |= {"attention.key_length": 512 + turned, "attention.value_length": 512, "rope.dimension_count": turned}
        keys |= {"attention.key_length_mla": 128 + turned, "attention.value_length_mla": 128}
        keys |= {"attention.head_count_kv": 1}
    period = draw.choice([2, 3, 4, 6])
    if has(keys, "listed windows"):
        keys["attention.sliding_window_pattern"] = [layer % period > 0 for layer in layers]
        keys["attention.rope_pattern"] = keys["attention.sliding_window_pattern"]
    if has(keys, "layers with no heads"):
        attending = [layer % 3 == 2 or layer >= trunk for layer in layers]
        keys["attention.head_count_kv"] = [keys["attention.head_count_kv"] * attends for attends in attending]
    if keys["architecture"] in ("dots3note", "hy_v4") or draw.randrange(2) == 0:
        keys["attention.indexer.types"] = [layer % period == 0 or layer == 2 for layer in range(trunk)]
    if has(keys, "compressed"):
        keys |= {"attention.head_count_kv": 1, "attention.key_length": 512, "attention.value_length": 512}
        keys |= {"attention.output_group_count": 8, "attention.output_lora_rank": 1024, "rope.dimension_count": 64}
        keys |= {"attention.sliding_window": 128, "hash_layer_count": 0}


def particular_keys(draw: random.Random, keys: Json) -> Json:
    count, head = keys["block_count"], keys["attention.key_length"]
    layers, trunk = range(count), count - keys.get("nextn_predict_layers", 0)
    hashing = {"ple.ngram_size": 2, "ple.heads_per_ngram": 4, "ple.layer_multipliers": [7, 11], "ple.layers": [1]}
    hashing |= {"ple.head_offsets": [0, 1009, 2018, 3027], "ple.head_vocab_sizes": [1009] * 4, "ple.conv_kernel": 4}
    hashing |= {"embedding_length_per_layer_input": keys["embedding_length"] // 4, "ple.eos_token_id": 2}
    sources = [2, count // 3, count // 2]
    windows = keys.get("attention.sliding_window_pattern", [])
    by_architecture: dict[str, Json] = {
        "deepseek4": {"attention.compress_ratios": [(4, 128)[n % 2] * (2 <= n < trunk) for n in layers]},
        "deepseek41": {
            "attention.compress_ratios": [0 if n < 2 else 2 if n < count // 2 else 1 for n in layers],
            "attention.kv_source_layers": sources,
            "attention.indexer.source_layers": [*sources, count - 2],
            **draw.choice([{}, hashing | {"engram.pad_token_id": 0}]),
        },
        "domynedge": {"rope.dimension_count_swa": 64},
        "dots3note": {
            **{f"{key}_swa": keys.get(key) for key in ("attention.key_length_mla", "attention.value_length_mla")},
            "attention.kv_lora_rank_swa": 512,
            "attention.indexer.types": [not slides for slides in windows],
        },
        "gemma4": {
            **dict.fromkeys(["attention.key_length", "attention.value_length"], 512),
            **dict.fromkeys(["attention.key_length_swa", "attention.value_length_swa"], 256),
            "attention.sliding_window_pattern": [layer % 4 < 3 for layer in layers],
            "attention.shared_kv_layers": draw.choice([0, count // 3]),
            "embedding_length_per_layer_input": draw.choice([0, 256]),
        },
        "graniteswitch": {
            "adapters.count": 2,
            "adapters.lora_rank": 32,
            "adapters.token_ids_activate": [300, 301],
            "adapters.token_ids_substitute": [302, 303],
        },
        "hrm_text": {"hrm.layers_per_stack": count // 6, "hrm.h_cycles": 2, "hrm.l_cycles": 2},
        "inkling2": {"vocab_size_unpadded": keys["vocab_size"]},
        "inkling2_loop": {"vocab_size_unpadded": keys["vocab_size"], "loop.start": 4, "loop.end": 8, "loop.count": 3},
        "granite_swa": {"feed_forward_length": keys.get("expert_feed_forward_length")},
        "minimax-01": {"feed_forward_length": keys.get("expert_feed_forward_length")},
        "minimax-m3": {
            "attention.indexer.head_count": keys["attention.head_count_kv"],
            "attention.indexer.top_k": 16,
            "rope.dimension_count": 64,
        },
        "mistral-large4": {"attention.kv_source_map": [n - (n % 4 == 3) for n in layers]},
        "nanbeige": {"num_loops": draw.randint(1, 3)},
        "qwen4exp": {
            "attention.compress_ratios": [4] * count,
            "rope.dimension_count": 64,
            **draw.choice([{}, hashing]),
        },
        "zonos3": {"ssm.group_count": keys["ssm.time_step_rank"]},
        "zaya1": {"attention.head_count_kv": 2, "expert_used_count": 1, "ssm.conv_kernel": 2},
    }
    if keys["architecture"] in ("talkie", "hrm_text", "moshi", "pockettts"):
        heads = keys["embedding_length"] // head
        keys |= {"attention.head_count": heads, "attention.head_count_kv": heads}
    return by_architecture.get(keys["architecture"], {})


def draw_keys(draw: random.Random, architecture: str) -> Json:
    keys = CONSTANTS | SMALL_SIZES | draw_body(draw, architecture)
    if not has(keys, "dense"):
        keys |= draw_experts(draw, keys)
    draw_layers(draw, keys)
    return keys | particular_keys(draw, keys)


def type_of(name: str, shape: list[int], usual: str) -> str:
    """As a quantiser leaves a file: only the large matrices change."""
    is_large = name.endswith(".weight") and len(shape) > 1 and min(shape[:2]) >= 128
    if not is_large or re.search("norm|conv|gate_inp|_ape|hc_|_fn|rel_", name):
        return "F32"
    return usual if shape[0] % TYPES[usual][1] == 0 else "Q8_0" if shape[0] % 32 == 0 else "F16"


def as_converted(shapes: dict[str, list[int]], architecture: str) -> dict[str, list[int]]:
    """llama.cpp lists all that a file may have. This leaves what a converter writes."""
    unusual = [r"^cls|^dense_|\.(input_|k_|v_)?scale$", r"nextn\.(embed_tokens|shared_head_head)"]
    unusual.append(r"(attn_(q|k|v|qkv|output)|ffn_(up|gate|down))\.bias")
    if architecture in ("hy_v3", "mimo2", "step35"):
        unusual.append(r"ffn_(gate|up|down)\.")
    return {name: shape for name, shape in shapes.items() if not re.search("|".join(unusual), name)}


def draw_outline(draw: random.Random, architecture: str, lister: Path, path: Path, fixed: Json | None = None) -> Json:
    keys = draw_keys(draw, architecture) | (fixed or {})
    listed = subprocess.run([lister, write_gguf(path, {"keys": keys})], capture_output=True, text=True, check=False)
    if listed.returncode != 0:
        raise RuntimeError(f"llama.cpp builds no {architecture} from these keys: {listed.stderr[-400:]}")
    listed_shapes = {name: [*map(int, lengths)] for name, *lengths in map(str.split, listed.stdout.splitlines())}
    shapes = as_converted(listed_shapes, architecture)
    if any(f"blk.{n}.ffn_down_exps.weight" in shapes for n in range(keys.get("leading_dense_block_count", 0))):
        del keys["leading_dense_block_count"]  # The architecture has none, so its files do not say so.
    usual = draw.choice(["Q4_K", "Q4_K", "Q4_K", "Q6_K", "Q8_0", "MXFP4", "BF16", "F8_E4M3"])
    return outline_of(keys, {name: [type_of(name, shape, usual), *shape] for name, shape in shapes.items()})


def draw_projector(draw: random.Random, embedding: int) -> Json:
    """A vision tower of Gemma 3's kind, for a model of that width."""
    width, wide, layers = 1152, draw.choice([4304, 4608]), draw.randint(2, 27)
    sizes = {"image_size": 896, "patch_size": 14, "embedding_length": width, "feed_forward_length": wide}
    sizes |= {"projection_dim": embedding, "block_count": layers, "attention.head_count": 16}
    vision: Json = sizes | {"attention.layer_norm_epsilon": 1e-6, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    keys = {"architecture": "clip", "projector_type": "gemma3", "has_vision_encoder": True, "use_gelu": True}
    shapes = {"v.patch_embd": [14, 14, 3, width], "v.position_embd": [width, 4096], "v.post_ln": [width]}
    shapes |= {"mm.input_projection": [embedding, width], "mm.soft_emb_norm": [width]}
    block = {f"attn_{name}": [width, width] for name in ("q", "k", "v", "out")}
    block |= {"ln1": [width], "ln2": [width], "ffn_up": [width, wide], "ffn_down": [wide, width]}
    shapes |= {f"v.blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()}
    usual = draw.choice(["F16", "Q8_0"])
    tensors = {
        f"{name}.weight": [type_of(f"{name}.weight", shape, usual) if ".blk." in name else "F32", *shape]
        for name, shape in shapes.items()
    }
    return {"keys": keys | {f"vision.{key}": value for key, value in vision.items()}, "outside": tensors}
