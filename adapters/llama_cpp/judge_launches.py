"""Rehearses the commands of generated plans, one architecture after another. scripts/judge-llama-cpp runs it."""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

from launches import Loadproof, broken_rules, draw_launch, is_close, rehearse
from sparse_gguf import Json

ENGINES = Path(__file__).resolve().parents[2] / "src/engines"
ATTEMPTS = 6
MOST_FOR_THE_CPU = 2 * 2**30


def names_in(path: str, constant: str, end: str = ";") -> list[str]:
    listed = re.split(rf"\b{constant} =", (ENGINES / path).read_text())[1].split(end)[0]
    return "".join(re.findall(r'"(.*?)"', listed.replace('",', ' ",').replace('"}', ' "}'))).split()


def proven_architectures() -> list[str]:
    return sorted(names_in("llama_cuda/proven.cpp", "proven") + names_in("llama_cuda/proven.cpp", "proven_on_one_gpu"))


def newer_architectures() -> list[str]:
    """This is the only judge of their caches, so they are judged even where no bound is proven."""
    return sorted(names_in("llama_cpp/architectures.cpp", "families_of_the_newer_build"))


def can_be_run(plan: Json, trace: Json) -> bool:
    if "refusal" in plan or not re.search("^$|architecture|projector", plan["unproven"] or ""):
        return False
    if "case" in trace and trace["case"]["decoder"].get("trained_context", 4096) < plan["launch"]["context"]:
        return False  # The server would not fill it.
    layers = len(trace["outline"]["blocks"] if "outline" in trace else trace["case"]["decoder"]["blocks"])
    worked_on = [each for each in plan["allocations"] if each["purpose"] not in ("saved_prompts", "checkpoints")]
    host_bytes: int = sum(each["bytes"] for each in worked_on if each["pool"] in ("host", "pinned"))
    return plan["launch"]["gpu_layers"] > layers or host_bytes < MOST_FOR_THE_CPU


def judge(options: argparse.Namespace, architecture: str, seed: int) -> tuple[str, Json]:
    """Gives what came of one launch, and its trace."""
    loadproof = Loadproof(options.loadproof.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        for attempt in range(ATTEMPTS):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            trace = draw_launch(loadproof, options.lister, architecture, f"{seed}.{attempt}", folder)
            plan = loadproof.plan(loadproof.make(trace, folder / "made"), trace)
            if can_be_run(plan, trace):
                break
        else:
            return "with none that could be run", trace
        trace |= rehearse(loadproof, options.server, plan | {"machine": trace["machine"]}, Path(scratch))
    if "--timeout" in trace.get("failure", ""):
        return "too slow on the CPU", trace
    if plan["unproven"] and re.search("GGML_ASSERT|fatal error", trace.get("last_output", "")):
        print(f"{architecture}, seed {seed}: llama.cpp aborts by itself: {trace['last_output'][-120:]!r}", flush=True)
        return "that llama.cpp aborts, and for which no plan says fits", trace
    broken = [f"{trace['failure']} {trace['last_output']!r}"] if "failure" in trace else broken_rules(plan, trace)
    for rule in broken:
        print(f"{architecture}, seed {seed}, {trace['machine']} {trace['flags']}: {rule}", flush=True)
    if broken:
        return "broken", trace
    if plan["unproven"]:
        return "exact, with no bound", trace
    return "held, and close" if is_close(plan, trace) else "held, with room to spare", trace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadproof", type=Path)
    parser.add_argument("architectures", nargs="*", default=sorted({*proven_architectures(), *newer_architectures()}))
    parser.add_argument("--server", type=Path, required=True, help="the llama-server that judges")
    parser.add_argument("--lister", type=Path, required=True, help="list_tensors.cpp, built")
    parser.add_argument("--seed", type=int, default=int(time.strftime("%Y%m%d00")), help="of the first round")
    parser.add_argument("--rounds", type=int, default=10, help="launches for each architecture")
    parser.add_argument("--traces", type=Path, help="a file to add each launch's trace to")
    options = parser.parse_intermixed_args()

    outcomes: Counter[str] = Counter()
    for seed, architecture in product(range(options.seed, options.seed + options.rounds), options.architectures):
        outcome, trace = judge(options, architecture, seed)
        outcomes[outcome] += 1
        if options.traces and "gpus" in trace:
            with options.traces.open("a") as file:
                line = {"loadproof_launch": 1, "id": f"{architecture} {seed}", **trace}
                print(json.dumps(line, separators=(",", ":")), file=file)
        if architecture == options.architectures[-1]:
            print(f"up to seed {seed}:", "; ".join(f"{count} {what}" for what, count in outcomes.items()), flush=True)
    has_judged = any(outcome.startswith(("held", "exact")) for outcome in outcomes)
    return 1 if outcomes["broken"] or not has_judged else 0


if __name__ == "__main__":
    sys.exit(main())
