"""Checkpoints with the geometry of well-known models."""

from pathlib import Path

from layouts import tensors_of, write_checkpoint
from program import report

EXITS = {"fits": 0, "does_not_fit": 1, "undecided": 4}
LLAMA_8B = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "dtype": "bfloat16",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 128256,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": False,
}
LLAMA_70B = LLAMA_8B | {
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_hidden_layers": 80,
    "num_attention_heads": 64,
}


def model_of(config, folder="model", *, said=None, tensors=None):
    """`said` changes the config after the tensors are laid out, and `tensors` adds some."""
    return write_checkpoint(Path(folder), config | (said or {}), tensors_of(config) | (tensors or {}))


def plan(model, words, verdict="fits"):
    result = report("plan", model, "--engine", "vllm", *words.split(), exit=EXITS.get(verdict))
    assert verdict in (None, result["verdict"])
    return result
