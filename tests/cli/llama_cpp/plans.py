import json
import sys

from program import LOADPROOF, ROOT, report, run

sys.path.append(str(ROOT / "adapters/llama_cpp"))
from launches import Loadproof

ENGINE = ["--engine", "llama.cpp", "--host-memory", "8TiB"]
EXITS = {"fits": 0, "does_not_fit": 1, "undecided": 4}
TRACES = [json.loads(line) for line in (ROOT / "corpus/traces/llama.cpp-f5e6915.jsonl").read_text().splitlines()]
PROGRAM = Loadproof(LOADPROOF)


def model_of(name):
    return run("make", ROOT / f"corpus/rehearsed/{name}.json", name).stdout.strip()


def plan(model, words, verdict="fits"):
    result = report("plan", model, *ENGINE, *words.split(), exit=EXITS.get(verdict))
    assert verdict in (None, result["verdict"])
    return result
