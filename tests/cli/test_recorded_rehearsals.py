"""What rehearsed engines answered is held to the rules. Each figure is changed in turn, to see that it counts."""

import json
from pathlib import Path

import pytest
from program import ROOT, report

TRACES = ROOT / "corpus/traces"


@pytest.mark.parametrize(
    ("trace", "figure", "change"),
    [
        ("vllm-serve/llama-*", "weight_bytes", lambda values: [values[0] * 11 // 10]),
        ("vllm-serve/llama-*", "activation_bytes", lambda values: [values[0] * 5]),
        ("vllm-serve/llama-*", "activation_bytes", lambda values: [values[0] // 5]),
        ("vllm-serve/llama-*", "tokens", lambda values: [values[0] * 9 // 10]),
        ("vllm-serve/llama-*", "tokens", lambda values: [values[0] * 12 // 10]),
        ("banks/qwen3moe-7bbf*", "registered_bytes", lambda values: [*values[:-1], values[-1] + 4096]),
        ("banks/qwen3moe-7bbf*", "registered_bytes", lambda values: values[1:]),
        ("banks/qwen3moe-7bbf*", "pageable_layers", lambda values: [values[0] + 1]),
    ],
)
def test_another_answer_fails(trace, figure, change):
    (path,) = TRACES.glob(trace)
    case = json.loads(path.read_text())
    assert report("replay", path)["ok"]
    recorded = next(each for each in case["observed"]["figures"] if each["name"] == figure)
    recorded["values"] = change(recorded["values"])
    Path("changed.json").write_text(json.dumps(case))
    assert not report("replay", "changed.json", exit=1)["ok"]
