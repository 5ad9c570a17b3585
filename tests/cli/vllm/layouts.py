"""A checkpoint with no data, laid out as each model type publishes its own. vLLM never sees the tensors: it builds the
model from the config, and loadproof sizes it from these, so neither can copy the other."""

import json
import math
import struct
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Tensors = dict[str, tuple[str, list[int]]]
WIDTHS = {"F32": 4, "I32": 4, "I64": 8, "BF16": 2, "F16": 2, "F8_E4M3": 1, "U8": 1, "I8": 1}
DTYPES = {"float32": "F32", "float16": "F16", "bfloat16": "BF16"}


class Layout:
    def __init__(self, config: Json) -> None:
        self.top = config
        self.text: Json = config.get("text_config", config)
        self.type: str = config["model_type"]
        self.hidden: int = self.text["hidden_size"]
        self.dtype = DTYPES[self.text["dtype"]]
        self.tensors: Tensors = {}

    def add(self, name: str, *shape: int, dtype: str = "") -> None:
        self.tensors[name] = (dtype or self.dtype, list(shape))

    def plain(self, name: str, rows: int, columns: int, bias: bool = False) -> None:
        self.add(f"{name}.weight", rows, columns)
        if bias:
            self.add(f"{name}.bias", rows)

    def linear(self, name: str, rows: int, columns: int, bias: bool = False) -> None:
        quantization = self.top.get("quantization_config", {})
        self.plain(name, rows, columns, bias)
        method = quantization.get("quant_method")
        if method == "fp8":
            self.add(f"{name}.weight", rows, columns, dtype="F8_E4M3")
            self.add(f"{name}.weight_scale_inv", -(-rows // 128), -(-columns // 128), dtype="F32")
        elif method in ("awq", "gptq"):
            groups, per_word = columns // quantization["group_size"], 32 // quantization["bits"]
            del self.tensors[f"{name}.weight"]
            shape = (columns, rows // per_word) if method == "awq" else (columns // per_word, rows)
            self.add(f"{name}.qweight", *shape, dtype="I32")
            self.add(f"{name}.qzeros", groups, rows // per_word, dtype="I32")
            self.add(f"{name}.scales", groups, rows)
            if method == "gptq":
                self.add(f"{name}.g_idx", columns, dtype="I32")
        elif method == "compressed-tensors":
            self.compress(name, rows, columns, quantization["config_groups"]["group_0"]["weights"])

    def compress(self, name: str, rows: int, columns: int, scheme: Json) -> None:
        if scheme["strategy"] == "channel":
            self.add(f"{name}.weight", rows, columns, dtype="F8_E4M3" if scheme["type"] == "float" else "I8")
            self.add(f"{name}.weight_scale", rows, 1)
            return
        del self.tensors[f"{name}.weight"]
        self.add(f"{name}.weight_packed", rows, columns * scheme["num_bits"] // 32, dtype="I32")
        self.add(f"{name}.weight_scale", rows, columns // scheme["group_size"])
        self.add(f"{name}.weight_shape", 2, dtype="I64")

    def attention(self, name: str) -> None:
        heads, size = self.text["num_attention_heads"], self.text["head_dim"]
        queries, keys = heads * size, self.text["num_key_value_heads"] * size
        bias = self.text.get("attention_bias", self.type in ("qwen2", "qwen2_moe"))
        is_gated = "linear_key_head_dim" in self.text
        if self.type == "phi3":
            self.linear(f"{name}.qkv_proj", queries + 2 * keys, self.hidden)
        else:
            for part, rows in (("q", queries * (2 if is_gated else 1)), ("k", keys), ("v", keys)):
                self.linear(f"{name}.{part}_proj", rows, self.hidden, bias)
        self.linear(f"{name}.o_proj", self.hidden, queries, bias and self.type in ("llama", "gpt_oss", "granite"))
        if self.type.startswith(("qwen3", "gemma3")) or self.text.get("use_qk_norm"):
            self.add(f"{name}.q_norm.weight", size)
            self.add(f"{name}.k_norm.weight", size)
        if self.type == "gpt_oss":
            self.add(f"{name}.sinks", heads)

    def latent_attention(self, name: str) -> None:
        heads, latent, low = (self.text[key] for key in ("num_attention_heads", "kv_lora_rank", "q_lora_rank"))
        rope, nope, value = (self.text[f"{key}_head_dim"] for key in ("qk_rope", "qk_nope", "v"))
        if low:
            self.linear(f"{name}.q_a_proj", low, self.hidden)
            self.add(f"{name}.q_a_layernorm.weight", low)
        self.linear(f"{name}.q_b_proj" if low else f"{name}.q_proj", heads * (nope + rope), low or self.hidden)
        self.linear(f"{name}.kv_a_proj_with_mqa", latent + rope, self.hidden)
        self.add(f"{name}.kv_a_layernorm.weight", latent)
        self.linear(f"{name}.kv_b_proj", heads * (nope + value), latent)
        self.linear(f"{name}.o_proj", self.hidden, heads * value)

    def delta_net(self, name: str) -> None:
        heads = self.text["linear_num_value_heads"]
        values = heads * self.text["linear_value_head_dim"]
        channels = 2 * self.text["linear_num_key_heads"] * self.text["linear_key_head_dim"] + values
        self.add(f"{name}.A_log", heads, dtype="F32")
        self.add(f"{name}.dt_bias", heads)
        self.add(f"{name}.conv1d.weight", channels, 1, self.text["linear_conv_kernel_dim"])
        self.add(f"{name}.norm.weight", self.text["linear_value_head_dim"], dtype="F32")
        self.linear(f"{name}.out_proj", self.hidden, values)
        if self.type == "qwen3_next":
            self.linear(f"{name}.in_proj_qkvz", channels + values, self.hidden)
            self.plain(f"{name}.in_proj_ba", 2 * heads, self.hidden)
            return
        self.linear(f"{name}.in_proj_qkv", channels, self.hidden)
        self.linear(f"{name}.in_proj_z", values, self.hidden)
        self.plain(f"{name}.in_proj_a", heads, self.hidden)
        self.plain(f"{name}.in_proj_b", heads, self.hidden)

    def feed_forward(self, name: str, width: int) -> None:
        gate, up, down = ("w1", "w3", "w2") if self.type == "mixtral" else ("gate_proj", "up_proj", "down_proj")
        bias = self.text.get("mlp_bias", False)
        if self.type in ("phi3", "glm4"):
            self.linear(f"{name}.gate_up_proj", 2 * width, self.hidden)
        else:
            self.linear(f"{name}.{gate}", width, self.hidden, bias)
            self.linear(f"{name}.{up}", width, self.hidden, bias)
        self.linear(f"{name}.{down}", self.hidden, width, bias)

    def mxfp4_experts(self, name: str, experts: int, width: int) -> None:
        self.plain(f"{name}.router", experts, self.hidden, bias=True)
        for part, rows, columns in (("gate_up_proj", 2 * width, self.hidden), ("down_proj", self.hidden, width)):
            self.add(f"{name}.experts.{part}_blocks", experts, rows, columns // 32, 16, dtype="U8")
            self.add(f"{name}.experts.{part}_scales", experts, rows, columns // 32, dtype="U8")
            self.add(f"{name}.experts.{part}_bias", experts, rows)

    def experts(self, name: str, experts: int) -> None:
        width = self.text.get("moe_intermediate_size") or self.text["intermediate_size"]
        if self.type == "gpt_oss":
            self.mxfp4_experts(name, experts, width)
            return
        self.plain(f"{name}.gate", experts, self.hidden)
        if self.text.get("topk_method") == "noaux_tc" or self.type == "glm4_moe":
            self.add(f"{name}.gate.e_score_correction_bias", experts, dtype="F32")
        if self.type == "qwen3_5_moe" and "quantization_config" not in self.top:
            self.add(f"{name}.experts.gate_up_proj", experts, 2 * width, self.hidden)
            self.add(f"{name}.experts.down_proj", experts, self.hidden, width)
        else:
            for expert in range(experts):
                self.feed_forward(f"{name}.experts.{expert}", width)
        if shared := self.text.get("n_shared_experts"):
            self.feed_forward(f"{name}.shared_experts", shared * width)
        if shared := self.text.get("shared_expert_intermediate_size"):
            self.feed_forward(f"{name}.shared_expert", shared)
            self.plain(f"{name}.shared_expert_gate", 1, self.hidden)

    def layer(self, name: str, number: int) -> None:
        norms = ["input", "post_attention"]
        norms += ["pre_feedforward", "post_feedforward"] if self.type in ("gemma2", "gemma3_text") else []
        norms += ["post_self_attn", "post_mlp"] if self.type == "glm4" else []
        for norm in norms:
            self.add(f"{name}.{norm}_layernorm.weight", self.hidden)
        if "kv_lora_rank" in self.text:
            self.latent_attention(f"{name}.self_attn")
        elif self.text.get("layer_types", [])[number : number + 1] == ["linear_attention"]:
            self.delta_net(f"{name}.linear_attn")
        else:
            self.attention(f"{name}.self_attn")
        experts = sum(self.text.get(key, 0) for key in ("num_experts", "num_local_experts", "n_routed_experts"))
        if experts and number >= self.text.get("first_k_dense_replace", 0):
            self.experts(f"{name}.block_sparse_moe" if self.type == "mixtral" else f"{name}.mlp", experts)
        else:
            self.feed_forward(f"{name}.mlp", self.text["intermediate_size"])

    def tower(self, name: str, tower: Json) -> None:
        hidden, width, patch = tower["hidden_size"], tower["intermediate_size"], tower["patch_size"]
        self.add(f"{name}.patch_embed.proj.weight", hidden, 3, tower["temporal_patch_size"], patch, patch)
        self.add(f"{name}.patch_embed.proj.bias", hidden)
        self.add(f"{name}.pos_embed.weight", tower["num_position_embeddings"], hidden)
        norms = [f"{name}.merger.norm"]
        for block in (f"{name}.blocks.{number}" for number in range(tower["depth"])):
            norms += [f"{block}.norm1", f"{block}.norm2"]
            self.plain(f"{block}.attn.qkv", 3 * hidden, hidden, bias=True)
            self.plain(f"{block}.attn.proj", hidden, hidden, bias=True)
            self.plain(f"{block}.mlp.linear_fc1", width, hidden, bias=True)
            self.plain(f"{block}.mlp.linear_fc2", hidden, width, bias=True)
        for norm in norms:
            self.add(f"{norm}.weight", hidden)
            self.add(f"{norm}.bias", hidden)
        merged = hidden * tower["spatial_merge_size"] ** 2
        self.plain(f"{name}.merger.linear_fc1", merged, merged, bias=True)
        self.plain(f"{name}.merger.linear_fc2", tower["out_hidden_size"], merged, bias=True)


def tensors_of(config: Json) -> Tensors:
    layout = Layout(config)
    model = "model.language_model" if "vision_config" in config else "model"
    layout.plain(f"{model}.embed_tokens", layout.text["vocab_size"], layout.hidden)
    layout.add(f"{model}.norm.weight", layout.hidden)
    if not config["tie_word_embeddings"]:
        layout.plain("lm_head", layout.text["vocab_size"], layout.hidden)
    for number in range(layout.text["num_hidden_layers"] + config.get("num_nextn_predict_layers", 0)):
        layout.layer(f"{model}.layers.{number}", number)
    if "vision_config" in config:
        layout.tower("model.visual", config["vision_config"])
    return layout.tensors


def write_checkpoint(folder: Path, config: Json, tensors: Tensors) -> Path:
    header, end = {}, 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + WIDTHS[dtype] * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)
    return folder
