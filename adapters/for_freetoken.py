"""FreeToken's bank_bytes_estimate, given each layer's expert method as the engine would."""

import json
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

from freetoken.layers.quantization.moe.base import MoEConfig
from freetoken.layers.quantization.moe.gguf import GgmlMoEKernel
from freetoken.layers.quantization.scheme import gguf_scheme
from freetoken.moe.expert_banks import bank_bytes_estimate
from freetoken.third_party.gguf import GGMLQuantizationType
from serve import Message, serve


def answer(request: Message) -> Message:
    table = json.loads(Path(request["path"]).read_bytes())
    methods = []
    for layer in table["layers"]:
        names = [layer[role] for role in ("gate", "up", "down")]
        types = [GGMLQuantizationType[name.upper()] if isinstance(name, str) else name for name in names]
        config = MoEConfig(table["experts"], table["hidden"], table["intermediate"], 1, scheme=gguf_scheme(types))
        # Binding a real method asks the GPU which kernels it can run, so this binds the one kernel for GGUF.
        methods.append(SimpleNamespace(cfg=config, layout=partial(GgmlMoEKernel().layout, config)))
    return {"bytes": bank_bytes_estimate(None, layer_methods=methods)}


# Its experts are gated, with one type for gate and up, and it does not round rows up to 64. It is never handed a table
# as text, so only the damage that is in the types and numbers is its to refuse.
geometry = ["ungated", "gate_unlike_up", "unaligned_payload", "ggml_Q2_0"]
text = ["table_*", "layers_*", "hidden_missing", "intermediate_zero", "experts_negative", "entry_type_*"]
hello = {"name": "FreeToken", "version": version("freetoken"), "layout": "compact", "without": [*geometry, *text]}
serve({**hello, "formats": ["table"], "quantities": ["bank_bytes"]}, answer)
