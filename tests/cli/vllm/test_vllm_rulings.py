"""What vLLM was recorded to answer. The test corpus.traces holds each plan to it."""

import json
from pathlib import Path

import pytest
from program import ROOT, report

RECORDED = {path: path.read_text() for path in sorted((ROOT / "corpus/traces/vllm").iterdir())}
HELD = {
    path: json.loads(text) for path, text in RECORDED.items() if "planned_bytes" in text and "rejection" not in text
}


def test_every_model_type_and_kind_of_gpu_is_recorded():
    known = [each for each in report("list", "architectures")["architectures"] if each["engine"] == "vllm"]
    types = {
        case["decoder"]["body"]["model_type"] if "decoder" in case else path.name.rpartition("-")[0]
        for path, case in HELD.items()
    }
    assert types == {each["model_types"][0] for each in known}
    assert {case["deployment"]["machine"][0] for case in HELD.values()} == {
        f"--gpu={name}" for name in ("a100", "rtx4090", "h100", "b200", "rtx5090")
    }


@pytest.mark.parametrize(
    "figure", ["stage_weight_bytes", "max_model_len", "block_size", "num_blocks", "tokens", "bytes_per_request", None]
)
def test_the_comparison_sees_a_wrong_plan(figure):
    case = json.loads(RECORDED[next(iter(HELD))])
    if figure:
        next(each for each in case["observed"]["figures"] if each["name"] == figure)["values"][0] += 1
    else:
        case["observed"]["rejection"] = "it has no room"
    Path("case.json").write_text(json.dumps(case))
    assert report("replay", "case.json", exit=1)["replayed"][0]["broken"][0]["law"] == "stored_answer"
