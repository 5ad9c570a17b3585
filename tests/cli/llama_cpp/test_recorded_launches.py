"""What llama.cpp and its converter were recorded to do."""

import json
import re
from pathlib import Path

import pytest
from checkpoints import write_shard
from plans import PROGRAM, TRACES
from program import ROOT, GiB, report

# isort: split
from judge_launches import names_in, newer_architectures, proven_architectures
from launches import broken_rules, flags_in, planned_again
from sparse_gguf import write_gguf

CONVERSIONS = [json.loads(line) for line in (ROOT / "corpus/configs/converted.jsonl").read_text().splitlines()]


def architectures_in(traces):
    return {trace["id"].split()[0] for trace in traces}


def test_every_recorded_launch_holds():
    bounded = set()
    for number, trace in enumerate(TRACES):
        result = planned_again(PROGRAM, trace, Path(f"made{number}"))
        assert (broken_rules(result, trace), flags_in(result["command"])) == ([], trace["command"]), trace["id"]
        bounded |= set() if result["unproven"] else architectures_in([trace])
    assert bounded == set(proven_architectures())


def test_every_rule_is_recorded_and_documented():
    assert architectures_in(TRACES) >= set(newer_architectures())
    drafting = architectures_in(trace for trace in TRACES if "draft-mtp" in trace["command"])
    assert drafting >= set(names_in("llama_cuda/proven.cpp", "proven_with_mtp"))
    assert all(any(companion in trace for trace in TRACES) for companion in ("draft", "projector"))
    for page, names in (("llama-cpp", proven_architectures()), ("cache", newer_architectures())):
        manual = (ROOT / f"docs/{page}.md").read_text()
        assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("purpose", "change"), [("weights", 128), ("cache", -128), ("compute", -GiB), ("scratch", -GiB)]
)
def test_the_comparison_sees_a_wrong_plan(purpose, change):
    result = planned_again(PROGRAM, TRACES[0], Path("made"))
    for allocation in result["allocations"]:
        allocation["bytes"] += change if allocation["purpose"] == purpose else 0
    assert broken_rules(result, TRACES[0]) != []


@pytest.mark.parametrize("recorded", CONVERSIONS, ids=lambda recorded: recorded["config"]["model_type"])
def test_a_config_has_the_cache_of_what_the_converter_makes_of_it(recorded):
    write_shard("m/model.safetensors", a=1)
    Path("m/config.json").write_text(json.dumps(recorded["config"]))
    write_gguf(Path("m.gguf"), {"keys": {key: value for key, value in recorded["keys"].items() if key != "vocab_size"}})
    for flags in (["--context", 20_000], ["--engine", "llama.cpp", "-np", 3]):
        assert report("estimate", "m", *flags)["cache"] == report("estimate", "m.gguf", *flags)["cache"]


def test_every_newer_model_type_is_recorded_and_documented():
    table = (ROOT / "src/engines/llama_cpp/model_types.cpp").read_text().split("types_of_the_newer_build =")[1]
    rows = [names.split() for names in re.findall(r'{"(.*?)"', table)]
    assert [names[-1] for names in rows] == [recorded["config"]["model_type"] for recorded in CONVERSIONS]
    assert [name for names in rows for name in names if f"`{name}`" not in (ROOT / "docs/cache.md").read_text()] == []
