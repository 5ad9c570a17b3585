"""What vLLM was recorded to answer."""

import json
import re
from collections import Counter

import pytest
from models import model_of
from program import LOADPROOF, ROOT

# isort: split
from drawn_launches import ARCHITECTURES
from rulings import FIGURES, flags_added_by, outcome_of, plan_of

RECORDED = [json.loads(line) for line in (ROOT / "corpus/traces/vllm-0.33.0.jsonl").read_text().splitlines()]


def test_every_recorded_launch_has_its_outcome():
    held = Counter()
    for launch in RECORDED:
        plan = plan_of(LOADPROOF, model_of(launch["config"]), launch)
        outcome, reason = outcome_of(plan, launch["ruling"])
        assert flags_added_by(plan, launch) == launch["added"], launch["id"]
        assert outcome == launch["outcome"] != "broken", (launch["id"], reason)
        held.update([launch["config"]["model_type"], launch["gpu"]] if outcome == "held" else [])
    assert set(held) == {*ARCHITECTURES, "a100", "rtx4090", "h100", "b200", "rtx5090"}


def test_every_family_is_drawn_and_documented():
    assert set(re.findall(r'{"(\w+)", +"', (ROOT / "src/engines/vllm/families.cpp").read_text())) == set(ARCHITECTURES)
    assert [name for name in ARCHITECTURES if f"`{name}`" not in (ROOT / "docs/vllm.md").read_text()] == []


@pytest.mark.parametrize("figure", [*FIGURES, "starts"])
def test_the_comparison_sees_a_wrong_plan(figure):
    launch = next(each for each in RECORDED if each["outcome"] == "held" and each["ruling"]["starts"])
    plan = plan_of(LOADPROOF, model_of(launch["config"]), launch)
    assert outcome_of(plan, launch["ruling"] | {figure: False, "why": ""})[0] == "broken"
