"""Memory estimates for LLM checkpoints that are exact or refused, and a harness that tests your own estimator."""

from loadproof._checking import Finding, Result, check, replay
from loadproof._models import Estimate, Plan, Rehearsal, estimate, plan, rehearse
from loadproof._program import Error, Refused

__all__ = [
    "Error",
    "Estimate",
    "Finding",
    "Plan",
    "Refused",
    "Rehearsal",
    "Result",
    "check",
    "estimate",
    "plan",
    "rehearse",
    "replay",
]
