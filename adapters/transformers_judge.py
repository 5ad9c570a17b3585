"""Has transformers load whole models, and prints what is wrong with each as one JSON object, by folder.

Every config must load in AutoConfig, and every tokenizer in AutoTokenizer. Each model's class must then find every
tensor that it wants, in its shape, and no other. That reads the weights, so it is not tried on a large model.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import transformers

MOST_BYTES_LOADED = 2**30


def is_of_the_mtp_layer(tensor: str, config: Any) -> bool:
    """transformers has no MTP layer. Engines that speculate load it."""
    layer = re.match(r"model\.layers\.(\d+)\.", tensor)
    return tensor.startswith("mtp.") or (layer is not None and int(layer[1]) == config.num_hidden_layers)


def faults_of(folder: str) -> list[str]:
    config = transformers.AutoConfig.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    faults = [] if tokenizer.encode("any text") else ["its tokenizer gives no tokens"]
    if sum(path.stat().st_size for path in Path(folder).iterdir()) > MOST_BYTES_LOADED:
        return faults

    model_class = getattr(transformers, config.architectures[0])
    _, report = model_class.from_pretrained(folder, output_loading_info=True, ignore_mismatched_sizes=True)
    text_config = config.get_text_config()
    faults += [f"missing {name}" for name in report["missing_keys"]]
    faults += [f"mismatched {each}" for each in report["mismatched_keys"]]
    faults += [f"unexpected {name}" for name in report["unexpected_keys"] if not is_of_the_mtp_layer(name, text_config)]
    return sorted(faults)


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    faults = {}
    for folder in sys.argv[1:]:
        try:
            faults[folder] = faults_of(folder)
        except Exception as error:  # noqa: BLE001  # Whatever it raises is its verdict.
            faults[folder] = [repr(error)]
    print(json.dumps(faults))


if __name__ == "__main__":
    main()
