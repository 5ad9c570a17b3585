"""Asks vLLM and loadproof about generated launches on one kind of GPU. scripts/judge-vllm runs it."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import stand_ins
from drawn_launches import draw_launch
from layouts import tensors_of, write_checkpoint
from rulings import FIGURES, flags_added_by, outcome_of, plan_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadproof")
    parser.add_argument("gpu", choices=stand_ins.CARDS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--launches", type=int, default=76)
    parser.add_argument("--record", type=Path, help="add each launch and vLLM's answer to this file")
    options = parser.parse_args()

    stand_ins.stand_in_for(stand_ins.CARDS[options.gpu])
    from meta_launch import judge

    outcomes: Counter[str] = Counter()
    for number in range(options.launches):
        launch = draw_launch(options.seed, options.gpu, number)
        with tempfile.TemporaryDirectory() as folder:
            model = write_checkpoint(Path(folder), launch["config"], tensors_of(launch["config"]))
            plan = plan_of(options.loadproof, model, launch)
            launch["added"] = flags_added_by(plan, launch)
            ruling = judge(folder, launch["flags"] + launch["added"], launch["budget"])
            outcome, reason = outcome_of(plan, ruling)
        outcomes[outcome] += 1
        if outcome == "broken":
            print(launch["id"], launch["config"]["model_type"], *launch["flags"], f"\n  {reason}", flush=True)
        if options.record:
            kept = {key: value for key, value in ruling.items() if key in (*FIGURES, "starts", "why")}
            with options.record.open("a") as file:
                print(
                    json.dumps(
                        {"loadproof_vllm_launch": 1, **launch, "ruling": kept, "outcome": outcome},
                        separators=(",", ":"),
                    ),
                    file=file,
                )
    print(
        f"{options.gpu}, seed {options.seed}:", ", ".join(f"{count} {name}" for name, count in outcomes.most_common())
    )
    return 1 if outcomes["broken"] or not outcomes["held"] else 0


if __name__ == "__main__":
    sys.exit(main())
