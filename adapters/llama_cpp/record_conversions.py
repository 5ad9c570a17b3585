"""Has llama.cpp's converter write the keys for a config of each newer model type, and prints both as JSON lines.

Run it with the Python of scripts/install-peers' transformers: record_conversions.py LLAMA_CPP_SOURCE
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

sys.path[:0] = [sys.argv[1], f"{sys.argv[1]}/gguf-py"]
import conversion
import gguf
from transformers import AutoConfig

SLIDING = {"layer_types": ["sliding_attention", "sliding_attention", "full_attention"] * 4}
MINIMAX = {"sparse_attention_freq": [0] * 3 + [1] * 9, "sparse_index_dim": 64, "sparse_num_index_heads": 4}
MINIMAX |= {"sparse_topk_blocks": 16, "sparse_block_size": 128, "sparse_local_block": 1}
GLM: Json = {"linear_attn_config": {"num_heads": 64, "head_dim": 64, "short_conv_kernel_size": 3}}
GLM |= {"mla_use_nope": True, "first_k_dense_replace": 3}
QWEN: Json = {"indexer_n_heads": 4, "indexer_kv_heads": 1, "indexer_head_dim": 128, "indexer_budget": 2048}
QWEN |= {"indexer_compress_ratio": 4, "ple_layer_ids": [2], "eos_token_id": 2, "partial_rotary_factor": 0.25}
QWEN |= {"mtp_num_hidden_layers": 1}

# Each type's class, and what its publisher's config has beyond the defaults of transformers.
TYPES: dict[str, tuple[str, Json]] = {
    "cohere2_moe": ("Cohere2MoeForCausalLM", SLIDING),
    "deepseek_v32": ("DeepseekV32ForCausalLM", {}),
    "deepseek_v4": ("DeepseekV4ForCausalLM", {"compress_ratios": [0, 0, *[4, 128] * 5], "num_hash_layers": 3}),
    "glm5_next_text": (
        "Glm5NextForConditionalGeneration",
        GLM,
    ),
    "hy_v3": ("HYV3ForCausalLM", {}),
    "hy_v4": ("HYV4ForCausalLM", {}),
    "laguna": ("LagunaForCausalLM", {"gating": "per-head"}),
    "mellum": ("MellumForCausalLM", SLIDING),
    "minimax_m3_vl_text": (
        "MiniMaxM3SparseForCausalLM",
        {"sparse_attention_config": MINIMAX, "moe_layer_freq": [0] + [1] * 11, "n_shared_experts": 1},
    ),
    "muse_glimmer_text": ("MuseGlimmerForConditionalGeneration", SLIDING),
    "qwen4_exp_text": ("Qwen4ExpForCausalLM", QWEN),
}


def keys_for(config: Json) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        converter: Any = conversion.get_model_class(config["architectures"][0])
        model = converter(Path(folder), gguf.LlamaFileType.MOSTLY_F16, Path(folder, "out.gguf"), dry_run=True)

        # Qwen's hash constants come last, from tensors that are not here.
        with contextlib.suppress(*([ValueError] if config.get("ple_layer_ids") else [])):
            model.set_gguf_parameters()
    written = {key: each.value for key, each in model.gguf_writer.kv_data[0].items()}
    prefix = written["general.architecture"] + "."
    own = {key.removeprefix(prefix): value for key, value in written.items() if key.startswith(prefix)}
    return {"architecture": written["general.architecture"], **own}


def main() -> None:
    for model_type, (name, published) in TYPES.items():
        config = AutoConfig.for_model(model_type, num_hidden_layers=12, **published).to_diff_dict()
        config |= {"architectures": [name], **published}
        print(json.dumps({"loadproof_conversion": 1, "config": config, "keys": keys_for(config)}))


if __name__ == "__main__":
    main()
