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

from launches import Json, Loadproof, broken_rules, draw_launch, is_close, rehearse

PROVEN = Path(__file__).resolve().parents[2] / "src/engines/llama_server/proven.cpp"


def proven_architectures() -> list[str]:
    listed = PROVEN.read_text().split("proven_architectures() {")[1].split("}")[0]
    return "".join(re.findall(r'"(.*)"', listed)).split()


def judge(loadproof: Loadproof, server: Path, architecture: str, seed: int) -> tuple[str, Json]:
    """Gives what came of one launch, and its trace."""
    with tempfile.TemporaryDirectory() as scratch:
        model, trace = draw_launch(loadproof, architecture, seed, Path(scratch, "model"))
        plan = loadproof.plan(model, trace)
        if "refusal" in plan or plan["unproven"]:
            return "refused or undecided", trace
        if trace["case"]["decoder"].get("trained_context", 4096) < plan["launch"]["context"]:
            return "beyond its trained context", trace  # The server would not fill it.
        trace |= rehearse(loadproof, server, model, plan | {"machine": trace["machine"]}, Path(scratch))
    if "--timeout" in trace.get("failure", ""):
        return "too slow on the CPU", trace
    broken = [trace["failure"]] if "failure" in trace else broken_rules(plan, trace)
    for rule in broken:
        print(f"{architecture}, seed {seed}, {trace['machine']} {trace['flags']}: {rule}", flush=True)
    if broken:
        return "broken", trace
    return "held, and close" if is_close(plan, trace) else "held, with room to spare", trace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadproof", type=Path)
    parser.add_argument("architectures", nargs="*", default=proven_architectures())
    parser.add_argument("--server", type=Path, required=True, help="the llama-server that judges")
    parser.add_argument("--seed", type=int, default=int(time.strftime("%Y%m%d00")), help="of the first round")
    parser.add_argument("--rounds", type=int, default=25, help="launches for each architecture")
    parser.add_argument("--traces", type=Path, help="a file to add each launch's trace to")
    options = parser.parse_intermixed_args()

    outcomes: Counter[str] = Counter()
    for seed, architecture in product(range(options.seed, options.seed + options.rounds), options.architectures):
        outcome, trace = judge(Loadproof(options.loadproof.resolve()), options.server, architecture, seed)
        outcomes[outcome] += 1
        if options.traces and "gpus" in trace:
            with options.traces.open("a") as file:
                print(json.dumps({"loadproof_launch": 1, "id": f"{architecture} {seed}", **trace}), file=file)
        if architecture == options.architectures[-1]:
            print(f"up to seed {seed}:", "; ".join(f"{count} {what}" for what, count in outcomes.items()), flush=True)
    has_judged = any(outcome.startswith("held") for outcome in outcomes)
    return 1 if outcomes["broken"] or not has_judged else 0


if __name__ == "__main__":
    sys.exit(main())
