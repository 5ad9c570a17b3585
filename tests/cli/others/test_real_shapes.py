"""Published shapes, claims, settings, harm, and the errors that a known failure has recorded."""

import json
import re
import sys
from pathlib import Path

import pytest
from estimators import WRAP, python, script
from program import IS_SANITIZED, LOADPROOF, ROOT, report, run

sys.path.append(str(ROOT / "bench/reports"))
from gguf_header import Header

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="published shapes are slow, and the laws draw them too")

ENV = {"LOADPROOF": LOADPROOF, "PYTHONPATH": f"{ROOT}/adapters:{ROOT}/adapters/examples:{ROOT}/bench/reports"}
QUICK = ["--shrink-steps", 80, "--jobs", 1]


def adapter(quantity, expression, form="gguf", **hello):
    program = f"""
import json
from gguf_header import Header
from serve import serve
from serving import HELLO, answer
from serving_faults import GIB, cache, need, parts
def wrong(request):
    json.dump(request, open("request.json", "w"))
    kind = lambda: Header(request["path"]).keys["general.architecture"]
    return {{"bytes": int({expression})}}
serve(HELLO | {hello | {"formats": [form], "quantities": [quantity]}!r}, wrong)"""
    return ["--lasting", "--", *python(program)]


def findings(*arguments):
    return report("check", *QUICK, *arguments, exit=1, env=ENV)["findings"]


def test_an_estimator_is_asked_only_what_it_claims():
    exact_for_two = "cache(request) if kind() in ('qwen3', 'qwen3moe') else 1 / 0"
    assert findings("--cases", 5, "--fail-fast", *adapter("cache_bytes", exact_for_two))
    claims = ["--architecture", "qwen3", "--architecture", "qwen3_moe"]
    report("check", "--cases", 30, *claims, *adapter("cache_bytes", exact_for_two), env=ENV)
    report("check", "--cases", 30, *adapter("cache_bytes", exact_for_two, architectures=["qwen3"]), env=ENV)
    assert "matches no architecture" in run("check", "--architecture", "qwen9", "--", "true", "{}", exit=2).stderr


def test_a_default_run_starts_with_every_architecture_under_any_seed():
    wrong = adapter("cache_bytes", "cache(request) + (kind() == 'olmoe')", settings=[])
    runs = [findings("--fail-fast", "--seed", seed, *wrong)[0] for seed in (1, 2)]
    assert runs[0]["cases_before"] == runs[1]["cases_before"]


def test_published_models_keep_their_shapes_as_they_shrink():
    (finding,) = findings("--models", "published", "--cases", 5, "--fail-fast", *adapter("cache_bytes", "1"))
    name = json.loads(Path(finding["path"], "case.json").read_text())["decoder"]["body"]["published_as"]
    assert (name, finding["features"]) == ("meta-llama/Llama-3.2-1B", [])


def test_no_other_shape_is_asked_of_an_estimator_for_published_ones():
    by_name = "answer(request)['fits'] * bool(Header(request['path']).keys['general.source.huggingface.repository'])"
    report("check", "--models", "published", "--cases", 6, *adapter("fits", by_name), env=ENV)


@pytest.mark.parametrize(
    ("quantity", "setting", "feature"),
    [
        ("cache_bytes", {"kv_unified": False}, "kv_unified"),
        ("cache_bytes", {"swa_full": False}, "swa_full"),
        ("device_bytes", {"flash_attn": True}, "flash_attention_off"),
        ("device_bytes", {"gpu_layers": 999}, "host_layers"),
        ("device_bytes", {"n_cpu_moe": 0}, "host_experts"),
        ("device_bytes", {"with": None}, "with_projector"),
    ],
)
def test_a_setting_is_varied_for_an_estimator_that_takes_it(quantity, setting, feature):
    ignores_it = f"answer(request | {setting!r})['bytes']"
    (finding,) = findings("--fail-fast", *adapter(quantity, ignores_it))
    assert feature in finding["features"]
    assert (
        report("check", "--cases", 20, *adapter(quantity, ignores_it, settings=[]), env=ENV)["features"].get(feature, 0)
        == 0
    )


def test_working_memory_is_no_constant():
    expression = "parts(request)['weights'] + parts(request)['cache'] + GIB // 4"
    (finding,) = findings("--fail-fast", *adapter("device_bytes", expression, settings=[]))
    assert (finding["class"], "the least working memory" in finding["detail"]) == ("undercount", True)


def test_no_loader_takes_an_empty_weight_map_for_nothing():
    is_empty = """grep -qs '"weight_map": *{}' "$1"/*.index.json"""
    estimator = script(f'{is_empty} && exec echo 0; exec {WRAP} weight_bytes "$1"')
    (finding,) = findings("--only", "either_way", "--fail-fast", "--", estimator, "{}")
    assert (finding["class"], finding["got"]) == ("undercount", 0)


def test_findings_are_listed_by_their_harm_on_a_published_shape():
    often_and_slight = "256 * (request['context'] % 256 > 0)"
    seldom_and_large = "24 * bool(Header(request['path']).get('attention.key_length_mla'))"
    expression = f"cache(request) * (1 + {seldom_and_large}) - {often_and_slight}"
    first, *others = findings("--cases", 100, *adapter("cache_bytes", expression, settings=[]))
    assert ("mla" in first["features"], first["harm"]["got"] // first["harm"]["expected"]) == (True, 25)
    assert [each["harm"]["expected"] - each["harm"]["got"] for each in others] == [256]


def test_a_known_failure_stands_only_for_errors_like_those_that_it_recorded():
    def short_by(error):
        expression = f"cache(request) - ({error} if Header(request['path']).get('ssm.state_size') else 0)"
        return ["--cases", 60, *QUICK, *adapter("cache_bytes", expression, settings=[])]

    report("check", "--write-known", "known.json", *short_by(8), exit=1, env=ENV)
    entries = json.loads(Path("known.json").read_text())["entries"]
    assert {expected - got for entry in entries for _, expected, got in entry["errors"]} == {8}
    for seed in (1, 2):
        report("check", "--known", "known.json", "--seed", seed, *short_by(8), env=ENV)
        worse = short_by("(8 if request['context'] <= 256 else cache(request) // 2)")
        result = report("check", "--known", "known.json", "--seed", seed, *worse, exit=1, env=ENV)
        assert ({each["status"] for each in result["known"]}, bool(result["findings"])) == ({"still_fails"}, True)


def test_a_captured_launch_is_what_is_asked_about():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "llama").stdout.strip()
    run("capture", model, "report.json", "--context", "128k", "--cache-type-k", "q8_0", "--gpu", "rtx4090")
    as_f16 = adapter("cache_bytes", "cache(request, cache_type_k='f16')")
    run("replay", "report.json", *as_f16, exit=1, env=ENV)
    asked = json.loads(Path("request.json").read_text())
    assert (asked["context"], asked["cache_type_k"]) == (131072, "q8_0")
    assert "quantised_cache" in report("shrink", "report.json", *QUICK[:2], *as_f16, exit=1, env=ENV)["features"]
    run("replay", "report.json", *adapter("cache_bytes", "cache(request)"), env=ENV)


def test_a_captured_machine_is_asked_about_with_the_servers_defaults():
    model = run("make", ROOT / "corpus/rehearsed/llama.json", "llama").stdout.strip()
    run("capture", model, "report.json", "--device-memory", "1GiB")
    wrong_on_that_card = adapter("fits", "answer(request)['fits'] or request['device_memory'] == [GIB]")
    run("replay", "report.json", "--only", "admission", *wrong_on_that_card, exit=1, env=ENV)
    asked = json.loads(Path("request.json").read_text())
    assert (asked["context"], asked["parallel"], asked["kv_unified"]) == (Header(model).get("context_length"), 4, True)


@pytest.mark.parametrize(
    ("quantity", "expression"),
    [
        ("cache_bytes", "cache(request) + 1"),
        ("cache_bytes", "cache(request) + (kind() != 'llama')"),
        ("cache_bytes", "cache(request, '--swa-full', parallel=1)"),
        ("device_bytes", "parts(request)['weights']"),
        ("device_bytes", "need(request, n_cpu_moe=999)"),
    ],
)
def test_each_sentence_of_a_finding_is_true_of_its_case(quantity, expression):
    wrong = adapter(quantity, expression)
    for finding in findings("--cases", 25, *wrong):
        (replayed,) = report("replay", finding["path"], *wrong, exit=1, env=ENV)["replayed"]
        assert finding["detail"] in json.dumps(replayed, ensure_ascii=False)
        asked = json.loads(Path("request.json").read_text())
        model = run("make", Path(finding["path"], "case.json"), Path(finding["path"], "again")).stdout.strip()
        keys = Header(model).keys
        architecture = keys["general.architecture"]

        if "plainest" in finding["summary"]:
            assert (architecture, keys["llama.block_count"], asked["context"]) == ("llama", 1, 256)
        assert re.findall(r"architecture is (\S+)\.", finding["summary"]) in ([], [architecture])
        evidence = "\n".join(finding["evidence"])
        stated = re.findall(rf"({re.escape(architecture)}\.[\w.]+) (\d+)\b", evidence)
        assert stated
        assert all(keys[key] == int(value) for key, value in stated)
        (settings,) = re.findall(r"asked with (.*)", evidence)
        assert all(int(asked[name]) == int(value) for name, value in re.findall(r"(\w+) (\d+)\b", settings))
