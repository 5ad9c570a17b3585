"""`check --engine vllm`, on calculators that are right and that are wrong."""

import sys

import pytest
from program import LOADPROOF, ROOT, report

RIGHT = [sys.executable, "-B", ROOT / "adapters/examples/vllm_calculator.py"]
SETTINGS = {"PYTHONPATH": ROOT / "adapters", "LOADPROOF": LOADPROOF}

# It gives every layer a full cache of 16 bits.
BY_THE_TEXTBOOK = """
import json, sys
config = json.load(open(sys.argv[1] + "/config.json", encoding="utf-8-sig"))
config = config.get("text_config", config)
size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
heads = config.get("num_key_value_heads", config["num_attention_heads"])
print(4 * size * heads * config["num_hidden_layers"] * int(sys.argv[2]))
"""


@pytest.mark.parametrize("flags", ["cache_bytes", "device_bytes", "fits", "fits --devices 2"])
def test_a_right_calculator_passes(flags):
    words = ["--engine", "vllm", "--lasting", "--cases", 25, "--quantity", *flags.split()]
    assert report("check", *words, "--", *RIGHT, env=SETTINGS)["findings"] == []


def test_the_textbooks_cache_is_too_small():
    words = ["--engine", "vllm", "--quantity", "cache_bytes", "--cases", 30, "--shrink-steps", 20]
    result = report("check", *words, "--", sys.executable, "-Sc", BY_THE_TEXTBOOK, "{}", "{context}", exit=1)
    assert "undercount" in {finding["class"] for finding in result["findings"]}


def test_one_that_admits_everything_is_caught():
    words = ["--engine", "vllm", "--quantity", "fits", "--cases", 5, "--fail-fast"]
    result = report("check", *words, "--", "sh", "-c", "echo 1", "{}", "{context}", "{device_memory}", exit=1)
    assert result["findings"][0]["class"] == "false_admission"
