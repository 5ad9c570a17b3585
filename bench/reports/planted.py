"""One reduction as a lasting estimator: planted.py REPORT, or planted.py control"""

import sys

import machine_faults  # noqa: F401
import serving_faults  # noqa: F401
from file_faults import CONTROL
from reduction import REDUCTIONS
from serve import serve
from serving import FLAGS

if __name__ == "__main__":
    (reduction,) = (each for each in [*REDUCTIONS, CONTROL] if each.report == sys.argv[1])
    words = reduction.flags.split()
    quantity = words[words.index("--quantity") + 1] if "--quantity" in words else "weight_bytes"
    is_of_gguf = "gguf" in words or quantity in ("device_bytes", "fits")
    hello = {"formats": ["gguf" if is_of_gguf else "safetensors"], "quantities": [quantity], "settings": FLAGS}

    # Debatable cases would bring out differences that are no part of the fault.
    hello["without"] = ["hub_cache", "pipeline", "big_endian", "*_is_a_fifo", "*_loop", "tensor_in_two_files"]
    serve(hello, lambda request: {"bytes": int(reduction.answer(request))})
