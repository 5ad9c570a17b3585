"""Cases and the adapter protocol against their schemas. program.py holds every report of every test to the third."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from program import ROOT, report, run

from schemas import FOLDER, validator

RECORDER = """
import json, sys
from pathlib import Path
print(json.dumps({"loadproof_adapter": 1, "formats": ["gguf", "table"], "quantities": sys.argv[1:]}), flush=True)
for line in sys.stdin:
    with Path("requests").open("a") as requests:
        requests.write(line)
    print(json.dumps({"id": json.loads(line)["id"], "refused": "no"}), flush=True)
"""


def test_stored_and_generated_cases_are_valid():
    run("seeds", "seeds")
    stored = [path for path in (ROOT / "corpus").rglob("*.json") if "loadproof_case" in path.read_text()]
    generated = list(Path("seeds/case_file").iterdir())
    assert min(len(stored), len(generated)) > 20
    for path in stored + generated:
        validator("case").validate(json.loads(path.read_text()))


def test_the_case_schema_has_every_field_and_damage():
    text = (FOLDER / "case.schema.json").read_text()
    fields = re.findall(r"(?:OPTIONAL|REQUIRED)\((\w+)\)", (ROOT / "props/case_file/case_schema.hpp").read_text())
    names = [*fields, *report("check", "--cases", 1)["damages"]]
    assert len(names) > 200
    assert [name for name in names if f'"{name}"' not in text] == []


@pytest.mark.parametrize("change", [{"loadproof_case": 2}, {"colour": 1}, {"on_disk": 1}, {"expected": {}}])
def test_the_schema_and_the_reader_reject_alike(change):
    case = json.loads((ROOT / "corpus/regressions/shard-in-subfolder.json").read_text()) | change
    Path("case.json").write_text(json.dumps(case))
    run("make", "case.json", "made", exit=3)
    assert not validator("case").is_valid(case)


def test_requests_are_valid():
    quantities = {"tensor_bytes", "bank_bytes", "residency"}
    adapter = [sys.executable, "-c", RECORDER, *quantities]
    run("check", "--lasting", "--cases", 2, "--shrink-steps", 0, "--jobs", 1, "--", *adapter, exit=1)
    requests = [json.loads(line) for line in Path("requests").read_text().splitlines()]
    assert {request["quantity"] for request in requests} == quantities
    for request in requests:
        validator("adapter", "request").validate(request)


def test_the_example_adapter_speaks_by_the_schema():
    model = run("make", ROOT / "corpus/regressions/shard-in-subfolder.json", "made").stdout.strip()
    request = {"id": 1, "format": "safetensors", "quantity": "weight_bytes", "path": model, "layout": "uniform"}
    said = subprocess.check_output(
        [sys.executable, "-B", ROOT / "adapters/examples/lasting.py"],
        input=json.dumps(request).encode(),
        env={"PYTHONPATH": str(ROOT / "adapters")},
    )
    hello, reply = map(json.loads, said.splitlines())
    validator("adapter", "hello").validate(hello)
    validator("adapter", "reply").validate(reply)
    assert not validator("adapter").is_valid({"id": 1})
