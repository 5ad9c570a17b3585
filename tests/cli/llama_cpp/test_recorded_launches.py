"""What llama.cpp and its converter were recorded to do."""

import json
from pathlib import Path

import pytest
from checkpoints import write_shard
from plans import TRACES
from program import ROOT, GiB, report
from sparse_gguf import write_gguf

CONVERSIONS = [json.loads(line) for line in (ROOT / "corpus/configs/converted.jsonl").read_text().splitlines()]


def architectures_with(word):
    return {path.name.rpartition("-")[0] for path, case in TRACES.items() if word in json.dumps(case)}


def test_every_bound_is_recorded():
    known = [each for each in report("list", "architectures")["architectures"] if each["engine"] == "llama.cpp"]
    assert architectures_with("peak_bytes") >= {each["name"] for each in known if "GPU" in each["proven"]}
    assert architectures_with("draft-mtp") >= {each["name"] for each in known if "MTP" in each["proven"]}
    assert architectures_with("--with=draft") and architectures_with("--with=projector")


@pytest.mark.parametrize(
    ("figure", "at", "change"),
    [
        ("device_allocations", 0, 128),
        ("device_allocations", -1, 8 * GiB),
        ("pool_bytes", 0, GiB),
        ("peak_bytes", 0, GiB),
        ("planned_bytes", 0, -1),
        ("pinned_bytes", 0, 64 * GiB),
        ("host_bytes", 0, 4 * GiB),
    ],
)
def test_the_comparison_sees_a_wrong_plan(figure, at, change):
    case = json.loads(
        next(
            path
            for path in TRACES
            if path.name.startswith("qwen3-") and all(name in path.read_text() for name in ("planned_bytes", figure))
        ).read_text()
    )
    next(each for each in case["observed"]["figures"] if each["name"] == figure)["values"][at] += change
    Path("case.json").write_text(json.dumps(case))
    assert report("replay", "case.json", exit=1)["replayed"][0]["broken"][0]["law"] == "stored_answer"


@pytest.mark.parametrize("recorded", CONVERSIONS, ids=lambda recorded: recorded["config"]["model_type"])
def test_a_config_has_the_cache_of_what_the_converter_makes_of_it(recorded):
    write_shard("m/model.safetensors", a=1)
    Path("m/config.json").write_text(json.dumps(recorded["config"]))
    write_gguf(Path("m.gguf"), {"keys": {key: value for key, value in recorded["keys"].items() if key != "vocab_size"}})
    for flags in (["--context", 20_000], ["--engine", "llama.cpp", "-np", 3]):
        assert report("estimate", "m", *flags)["cache"] == report("estimate", "m.gguf", *flags)["cache"]
