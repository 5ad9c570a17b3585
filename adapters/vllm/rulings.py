"""Holds `plan --engine vllm` to what vLLM answered. It needs no vLLM, so recorded answers can be replayed."""

import json
import subprocess
from pathlib import Path

from layouts import Json

FIGURES = ("stage_weight_bytes", "max_model_len", "block_size", "num_blocks", "tokens", "bytes_per_request")


def plan_of(program: str, model: Path, launch: Json) -> Json:
    machine = ["--gpu", launch["gpu"], "--kv-cache-memory-bytes", str(launch["budget"])]
    command = [program, "plan", str(model), "--json", "--engine", "vllm", *machine, *launch["flags"]]
    plan: Json = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return plan


def flags_added_by(plan: Json, launch: Json) -> list[str]:
    """Where vLLM's own default would not start, the plan's command has one that does. That is the launch to judge."""
    command, flag = plan.get("command", []), "--max-num-seqs"
    return command[command.index(flag) :][:2] if flag in command and flag not in launch["flags"] else []


def outcome_of(plan: Json, ruling: Json) -> tuple[str, str]:
    """One of held, rejected (by both), unproven (refused by us alone) and broken, with the reason."""
    is_loaded = "stage_weight_bytes" in ruling
    if "refusal" in plan:
        message = plan["refusal"]["message"]
        if plan["refusal"]["code"] != "unsupported" or (ruling["starts"] and "would reject" in message):
            return "broken", message
        return ("unproven" if is_loaded else "rejected"), message
    if not is_loaded:
        return "broken", f"vLLM rejects it: {ruling.get('why', '')}"
    ours = plan["vllm"]
    faults = [f"{key} is {ours[key]}, not {ruling[key]}" for key in FIGURES if ruling.get(key, ours[key]) != ours[key]]
    starts = ours["starts"]
    if starts != ruling["starts"] or (not starts and plan["verdict"] != "does_not_fit"):
        faults.append("it starts" if ruling["starts"] else f"it does not start: {ruling['why']}")
    return ("broken" if faults else "held"), "; ".join(faults)
