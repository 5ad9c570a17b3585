"""Draws a model's config and the flags of `vllm serve`. Models are shallow, since vLLM takes time over each layer."""

from random import Random

from layouts import Json, tensors_of

ARCHITECTURES = {
    "llama": "LlamaForCausalLM",
    "mistral": "MistralForCausalLM",
    "granite": "GraniteForCausalLM",
    "phi3": "Phi3ForCausalLM",
    "glm4": "Glm4ForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "qwen3": "Qwen3ForCausalLM",
    "gemma2": "Gemma2ForCausalLM",
    "gemma3_text": "Gemma3ForCausalLM",
    "mixtral": "MixtralForCausalLM",
    "qwen2_moe": "Qwen2MoeForCausalLM",
    "qwen3_moe": "Qwen3MoeForCausalLM",
    "glm4_moe": "Glm4MoeForCausalLM",
    "gpt_oss": "GptOssForCausalLM",
    "deepseek_v2": "DeepseekV2ForCausalLM",
    "deepseek_v3": "DeepseekV3ForCausalLM",
    "qwen3_next": "Qwen3NextForCausalLM",
    "qwen3_5": "Qwen3_5ForConditionalGeneration",
    "qwen3_5_moe": "Qwen3_5MoeForConditionalGeneration",
}
HYBRIDS = ("qwen3_next", "qwen3_5", "qwen3_5_moe")
WITH_EXPERTS = ("mixtral", "qwen2_moe", "qwen3_moe", "glm4_moe", "gpt_oss", "deepseek_v2", "deepseek_v3", *HYBRIDS[::2])
QUANTIZATIONS = ("fp8", "awq", "gptq", "fp8_channels", "int8_channels", "packed")


def draw_rope(draw: Random, model_type: str, trained: int) -> Json:
    factor = draw.choice([2.0, 4.0, 8.0])
    yarn = {"rope_type": "yarn", "factor": factor, "original_max_position_embeddings": int(trained / factor)}
    llama3 = yarn | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    linear = {"rope_type": "linear", "factor": factor}
    if model_type in ("gpt_oss", "deepseek_v2", "deepseek_v3"):
        return {"rope_scaling": yarn | {"beta_fast": 32.0, "beta_slow": 1.0, "mscale": 1.0, "mscale_all_dim": 1.0}}
    if model_type in HYBRIDS[1:]:
        sections = {"mrope_section": [11, 11, 10], "mrope_interleaved": True}
        return {
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25} | sections
        }
    kinds = {"llama": [llama3, linear, linear | {"rope_type": "dynamic"}], "gemma3_text": [linear]}
    if model_type.startswith("qwen") and model_type not in HYBRIDS:
        kinds[model_type] = [yarn, yarn | {"original_max_position_embeddings": trained}]
    scaling = draw.choice([None, *kinds.get(model_type, [])])
    return {"rope_scaling": scaling} if scaling else {}


def draw_attention(draw: Random, model_type: str, layers: int) -> Json:
    heads = draw.choice([8, 16, 32, 64])
    size = (
        128 if model_type in ("phi3", "granite", "glm4") or model_type.startswith("qwen2") else draw.choice([64, 128])
    )
    keys: Json = {"num_attention_heads": heads, "num_key_value_heads": draw.choice([1, 2, 4, 8]), "head_dim": size}
    if model_type in ("phi3", "granite") or model_type.startswith("qwen2"):
        keys["hidden_size"] = heads * size
    if model_type in ("llama", "granite", "glm4", "glm4_moe"):
        keys["attention_bias"] = draw.random() < 0.4
    if model_type in ("glm4", "glm4_moe"):
        keys["partial_rotary_factor"] = 0.5
    if model_type in ("mistral", "mixtral"):
        keys["sliding_window"] = draw.choice([None, 4096])
    if model_type.startswith("gemma"):
        keys |= {"sliding_window": draw.choice([512, 1024, 4096]), "head_dim": draw.choice([128, 256])}
    if model_type == "gemma3_text":
        keys["sliding_window_pattern"] = draw.choice([2, 3, 6])
    if model_type == "gpt_oss":
        kinds = [("sliding_attention", "full_attention")[number % 2] for number in range(layers)]
        keys |= {"head_dim": 64, "sliding_window": 128, "layer_types": kinds, "attention_bias": True}
    if model_type.startswith("deepseek"):
        keys = {
            "num_attention_heads": 2 * heads,
            "num_key_value_heads": 2 * heads,
            "kv_lora_rank": 512,
            "v_head_dim": 128,
        }
        keys |= {"q_lora_rank": draw.choice([None, 1536]), "qk_rope_head_dim": 64, "qk_nope_head_dim": 128}
    if model_type in HYBRIDS:
        period = draw.choice([2, 3, 4][: layers - 1])
        kinds = ["linear_attention" if (number + 1) % period else "full_attention" for number in range(layers)]
        keys |= {"layer_types": kinds, "head_dim": 256, "linear_conv_kernel_dim": 4, "partial_rotary_factor": 0.25}
        keys |= {"linear_num_key_heads": 16, "linear_num_value_heads": draw.choice([16, 32, 48, 64])}
        keys |= {"linear_key_head_dim": 128, "linear_value_head_dim": 128}
        keys |= draw.choice([{}, {"mamba_ssm_dtype": "float32"}])
    return keys


def draw_experts(draw: Random, model_type: str) -> Json:
    count, width = draw.choice([8, 16, 32, 64]), draw.choice([512, 768, 1024, 1536, 2048])
    keys: Json = {"num_experts_per_tok": 2}
    if model_type == "mixtral":
        return keys | {"num_local_experts": count}
    if model_type == "gpt_oss":
        sizes = {"hidden_size": draw.choice([2880, 2048, 1984]), "intermediate_size": draw.choice([2880, 2048, 1472])}
        return keys | sizes | {"num_local_experts": count, "swiglu_limit": 7.0}
    keys["moe_intermediate_size"] = width
    if model_type.startswith("qwen"):
        return (
            keys
            | {"num_experts": count}
            | ({} if model_type == "qwen3_moe" else {"shared_expert_intermediate_size": 1024})
        )
    keys |= {"n_routed_experts": count, "n_shared_experts": draw.choice([1, 2]), "n_group": 1, "topk_group": 1}
    keys |= {"first_k_dense_replace": draw.choice([0, 1]), "routed_scaling_factor": 1.0, "norm_topk_prob": True}
    if model_type == "deepseek_v2":
        return keys | {"topk_method": "greedy", "norm_topk_prob": False}
    own = {"topk_method": "noaux_tc", "scoring_func": "sigmoid"} if "deepseek" in model_type else {"use_qk_norm": True}
    return keys | own | {"num_nextn_predict_layers": draw.choice([0, 1])}


def draw_quantization(draw: Random, name: str) -> Json:
    group = draw.choice([64, 128])
    if name == "fp8":
        blocks = {"activation_scheme": "dynamic", "weight_block_size": [128, 128]}
        return {
            "quant_method": "fp8",
        } | blocks
    if name == "awq":
        return {"quant_method": "awq", "bits": 4, "group_size": group, "zero_point": True, "version": "gemm"}
    if name == "gptq":
        return {
            "quant_method": "gptq",
            "bits": draw.choice([4, 8]),
            "group_size": group,
            "desc_act": False,
            "sym": True,
        }
    weights = {
        "num_bits": 8,
        "type": "float" if name == "fp8_channels" else "int",
        "strategy": "channel",
        "symmetric": True,
    }
    inputs: Json | None = weights | {"strategy": "token", "dynamic": True}
    if name == "packed":
        weights, inputs = weights | {"num_bits": 4, "strategy": "group", "group_size": group}, None
    return {
        "quant_method": "compressed-tensors",
        "format": {"packed": "pack-quantized", "fp8_channels": "float-quantized"}.get(name, "int-quantized"),
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": weights, "input_activations": inputs}},
    }


def name_what_is_not_quantized(config: Json) -> None:
    quantization = config["quantization_config"]
    matrices = {name: dtype for name, (dtype, shape) in tensors_of(config).items() if len(shape) > 1}
    names = [
        name.removesuffix(".weight") for name, dtype in matrices.items() if name.endswith(".weight") and dtype == "BF16"
    ]
    if quantization["quant_method"] != "gptq":
        quantization["ignore" if "format" in quantization else "modules_to_not_convert"] = names


def with_a_tower(draw: Random, config: Json) -> Json:
    hidden = draw.choice([768, 1024, 1152])
    tower = {"depth": draw.randint(1, 3), "hidden_size": hidden, "intermediate_size": 4304, "num_heads": 16}
    tower |= {"patch_size": 16, "temporal_patch_size": 2, "spatial_merge_size": 2, "num_position_embeddings": 2304}
    tower |= {"out_hidden_size": config["hidden_size"]}
    outer = {key: config[key] for key in ("model_type", "architectures", "tie_word_embeddings")}
    text = {key: value for key, value in config.items() if key != "architectures"}
    return outer | {"text_config": text | {"model_type": f"{config['model_type']}_text"}, "vision_config": tower}


def draw_config(draw: Random, model_type: str) -> Json:
    layers, trained = draw.randint(3, 9), draw.choice([8192, 32768, 40960, 131072])
    config: Json = {"model_type": model_type, "architectures": [ARCHITECTURES[model_type]], "hidden_act": "silu"}
    config |= {
        "num_hidden_layers": layers,
        "max_position_embeddings": trained,
        "rope_theta": 10000.0,
        "pad_token_id": 0,
    }
    config |= {"hidden_size": draw.choice([1024, 2048, 4096, 5120]), "intermediate_size": 1024 * draw.randint(2, 28)}
    config |= {"vocab_size": draw.choice([32000, 32064, 128256, 151669, 151936, 262208]), "rms_norm_eps": 1e-6}
    config["tie_word_embeddings"] = model_type.startswith("gemma") or (
        model_type not in WITH_EXPERTS and draw.random() < 0.4
    )
    config["dtype"] = (
        "bfloat16"
        if model_type.startswith(("gemma", "gpt", "glm"))
        else draw.choice(["bfloat16", *["float16", "float32"]])
    )
    config |= draw_attention(draw, model_type, layers) | draw_rope(draw, model_type, trained)
    if model_type.startswith("gemma"):
        config |= {"hidden_act": "gelu_pytorch_tanh", "hidden_activation": "gelu_pytorch_tanh", "rope_theta": 1e6}
    if model_type in WITH_EXPERTS:
        config |= draw_experts(draw, model_type)
    if model_type in HYBRIDS[1:]:
        config = with_a_tower(draw, config)
    if model_type == "gpt_oss":
        return config | {"quantization_config": {"quant_method": "mxfp4"}}
    names = [name for name in QUANTIZATIONS if model_type not in HYBRIDS or name not in ("awq", "gptq")]
    if draw.random() < 0.55:
        config["quantization_config"] = draw_quantization(draw, draw.choice(["fp8", *names]))
        config.get("text_config", config)["dtype"] = "bfloat16"
        name_what_is_not_quantized(config)
    return config


def draw_flags(draw: Random, config: Json) -> list[str]:
    text, has_experts = config.get("text_config", config), config["model_type"] in WITH_EXPERTS
    trained = text["max_position_embeddings"]
    choices = [
        (0.6, f"-tp {draw.choice([2, 4, 8] * 6 + [3])}"),
        (0.25, f"-pp {draw.choice([2, 2, 3])}"),
        (0.2, "-dp 2"),
        (0.3 * has_experts, "--enable-expert-parallel"),
        (0.8, f"--max-model-len {draw.choice([-1, -1, trained, 4096, draw.randint(100, trained)])}"),
        (0.25, f"--max-num-batched-tokens {draw.choice([1024, 2048, 4000, 32768])}"),
        (0.2, f"--max-num-seqs {draw.choice([1, 8, 64])}"),
        (0.3, "--kv-cache-dtype fp8"),
        (0.15, f"--block-size {draw.choice([16, 32, 64, 128])}"),
        (0.2, "--no-enable-prefix-caching"),
        (0.15 * (config["model_type"] not in HYBRIDS), "--disable-hybrid-kv-cache-manager"),
        (0.4 * ("vision_config" in config), "--language-model-only"),
        (0.15, "--enforce-eager"),
        (0.1 * ("kv_lora_rank" not in text), f"--attention-backend {draw.choice(['TRITON_ATTN', 'FLASHINFER'])}"),
    ]
    return [word for chance, words in choices if draw.random() < chance for word in words.split()]


def draw_launch(seed: int, gpu: str, number: int) -> Json:
    draw = Random(f"{seed} {gpu} {number}")
    config = draw_config(draw, list(ARCHITECTURES)[number % len(ARCHITECTURES)])
    budget = int(2 ** draw.uniform(27, 33.5))
    return {
        "id": f"{seed}:{gpu}:{number}",
        "gpu": gpu,
        "config": config,
        "flags": draw_flags(draw, config),
        "budget": budget,
    }
