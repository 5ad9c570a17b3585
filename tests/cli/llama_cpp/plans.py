import json

from program import ROOT, report, run

ENGINE = ["--engine", "llama.cpp", "--host-memory", "8TiB"]
EXITS = {"fits": 0, "does_not_fit": 1, "undecided": 4}
TRACES = {path: json.loads(path.read_text()) for path in sorted((ROOT / "corpus/traces/llama.cpp").iterdir())}


def model_of(name):
    return run("make", ROOT / f"corpus/rehearsed/{name}.json", name).stdout.strip()


def plan(model, words, verdict="fits"):
    result = report("plan", model, *ENGINE, *words.split(), exit=EXITS.get(verdict))
    assert verdict in (None, result["verdict"])
    return result
