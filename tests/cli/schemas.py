"""The shipped JSON Schemas, made strict: a field that a schema does not name is one that was left undocumented."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

FOLDER = Path(__file__).resolve().parents[2] / "schemas"


def closed(node):
    return {"additionalProperties": False, **node} if node.get("type") == "object" else node


@cache
def validator(name, definition=None):
    schema = json.loads((FOLDER / f"{name}.schema.json").read_text(), object_hook=closed)
    Draft202012Validator.check_schema(schema)
    if definition:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}
    return Draft202012Validator(schema)


def validate_report(command, report):
    special = {
        "refusal": "refusal",
        "error": "error",
        "plans": "verify_generated",
        "rehearsed": "verify_command",
        "unproven": "plan_llama_cpp",
        "vllm": "plan_vllm",
        "no_rule": "plan_weights_alone",
        "variants": "variants",
        "planted_bugs": "check_list_planted",
    }
    if command == "check":
        special["meanings"] = "check_list_features"
    if command == "verify" and "devices" in report and "backend" in report:
        special = {"devices": "verify_engine"}
    validator("output", next((special[key] for key in special if key in report), command)).validate(report)
