"""GPUStack's calculate_llm_model_weight_size."""

import ast
import logging
import os
from importlib.metadata import distribution
from typing import Any

from serve import serve

NAME = "calculate_llm_model_weight_size"

# Its module imports the whole server, and the function needs none of that. So it is taken out as it is.
package = distribution("gpustack")
module = ast.parse(package.locate_file("gpustack/scheduler/calculator.py").read_text())
module.body = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == NAME]
scope: dict[str, Any] = {"os": os, "logger": logging.getLogger()}
exec(compile(module, NAME, "exec"), scope)

hello = {"name": "GPUStack", "version": package.version, "formats": ["safetensors"], "quantities": ["weight_bytes"]}
serve(hello, lambda request: {"bytes": scope[NAME](request["path"])})
