import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from checkpoints import write_index, write_shard
from estimators import BUGS, STAT_ONLY, WRAP, python, script
from program import BUILD, LOADPROOF, REGRESSIONS, GiB, report, run, warnings_in
from twins import header_of

OURS = {"env": {"PATH": f"{BUILD}:{os.environ['PATH']}"}}


@pytest.fixture
def forty_and_one():
    names = [f"model-{number:05}-of-00040.safetensors" for number in range(1, 41)] + ["extra/mtp.safetensors"]
    for number, name in enumerate(names):
        write_shard(Path("m", name), **{f"model.layers.{number}.{end}": GiB for end in ("up", "down")})
    write_index("m", {f"model.layers.{n}.{end}": name for n, name in enumerate(names) for end in ("up", "down")})
    Path("m/config.json").write_text('{"num_hidden_layers": 41}')
    return "m"


def generated(architecture, *flags):
    return report("generate", "g", "--architecture", architecture, *flags)["models"][0]["model"]


def test_from_a_report_to_a_kept_regression(forty_and_one):
    estimator = ["--", *python(BUGS["own files"]), "{}"]
    run("capture", forty_and_one, "report.json")
    finding = report("shrink", "report.json", "--out", "out", *estimator, exit=1)
    assert (finding["class"], finding["features"]) == ("undercount", ["subfolder"])
    assert (finding["files"], finding["tensors"], finding["confirmed"]) == (1, 1, True)
    assert [path.name for path in Path("out").iterdir()] == ["undercount-subfolder"]
    assert len(list(Path(finding["path"], "checkpoint").rglob("*.safetensors"))) == 1
    assert subprocess.run(finding["replay"], shell=True, capture_output=True, check=False).returncode == 1

    kept = report("keep", finding["path"], "mtp-in-a-subfolder")["path"]
    run("replay", kept)
    run("replay", kept, *estimator, exit=1)


def test_a_right_estimator_gets_no_finding(forty_and_one):
    assert report("shrink", forty_and_one, "--", STAT_ONLY, "{}")["findings"] == []
    assert report("shrink", forty_and_one)["verdict"] == "passed"
    assert not Path("findings").exists()


def test_a_described_case_shrinks_too():
    finding = report("shrink", REGRESSIONS / "mixed-quant-banks.json", "--planted", "always_compact", exit=1)
    assert finding["layers"] == 2


def test_the_damage_stays(forty_and_one):
    os.truncate("m/model-00007-of-00040.safetensors", GiB)
    finding = report("shrink", forty_and_one, "--", STAT_ONLY, "{}", exit=1)
    assert (finding["class"], finding["files"]) == ("fail_open", 1)
    assert "shard_one_byte_short" in finding["features"]
    assert report("estimate", Path(finding["path"], "checkpoint"), exit=3)["refusal"]["code"] == "truncated"


NEEDS_ITS_CONFIG = """
import json, sys
from pathlib import Path
config = json.loads(Path(sys.argv[1], "config.json").read_text())
assert config["num_hidden_layers"] < 3 or config["num_experts"] < 2, "too deep"
print(sum(path.stat().st_size for path in Path(sys.argv[1]).glob("*.safetensors")))
"""


def test_the_model_stays_consistent_and_the_crash_the_same():
    model = generated("qwen3_moe", "--parameters", "100M")
    finding = report("shrink", model, "--shrink-steps", 400, "--", *python(NEEDS_ITS_CONFIG), "{}", exit=1)
    assert (finding["class"], finding["layers"]) == ("crash", 3)
    assert "too deep" in finding["detail"]
    checkpoint = Path(finding["path"], "checkpoint")
    assert json.loads((checkpoint / "config.json").read_text())["num_hidden_layers"] == 3
    assert "layers_missing" not in warnings_in(report("estimate", checkpoint))
    assert b"model.layers.2.self_attn.q_proj" in b"".join(map(header_of, checkpoint.glob("*.safetensors")))


def test_a_split_gguf_loses_parts_layers_keys_and_dimensions():
    model = generated("deepseek2", "--format", "gguf", "--parameters", "200B")
    assert "-of-" in model
    finding = report("shrink", model, "--planted", "one_byte_short", exit=1)
    (file,) = json.loads(Path(finding["path"], "case.json").read_text())["manifest"]["files"]
    assert (len(file["tensors"]), file["tensors"][0]["shape"]) == (1, [1])
    assert len(file.get("keys", [])) <= 1


def test_banks_shrink_with_their_keys():
    run("make", REGRESSIONS / "mixed-quant-banks.json", "made")
    finding = report("shrink", "made/model.gguf", "--planted", "always_compact", exit=1)
    assert finding["layers"] == 2
    banks = report("estimate", Path(finding["path"], "checkpoint"))["banks"]
    assert banks["layers"] == 2
    assert banks["total_bytes"] < GiB


def test_each_improvement_is_saved(forty_and_one):
    slow = script('[ "$(ls "$1" | wc -l)" -gt 25 ] || { touch waiting; sleep 60; }; echo 1')
    with subprocess.Popen([LOADPROOF, "shrink", forty_and_one, "--", slow, "{}"], stderr=subprocess.PIPE) as shrinking:
        while not Path("waiting").exists():
            time.sleep(0.02)
        shrinking.send_signal(signal.SIGINT)
        assert b"smallest case so far" in shrinking.stderr.read()
    (saved,) = Path("findings").iterdir()
    assert not (saved / "checkpoint/config.json").exists()
    run("replay", saved)


def test_a_step_that_does_not_look_for_signals_is_not_waited_for(forty_and_one):
    Path("tmp").mkdir()
    slow = script("touch waiting; sleep 60")
    command = [LOADPROOF, "shrink", forty_and_one, "--", slow, "{}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | {"TMPDIR": "tmp"}) as shrinking:
        while not Path("waiting").exists():
            time.sleep(0.02)
        # A stopped process stands for one in a long step.
        (at_work,) = Path(f"/proc/{shrinking.pid}/task/{shrinking.pid}/children").read_text().split()
        os.kill(int(at_work), signal.SIGSTOP)
        shrinking.terminate()
        assert b"interrupted" in shrinking.stderr.read()
    assert (shrinking.returncode, list(Path("tmp").iterdir())) == (-signal.SIGTERM, [])


@pytest.mark.parametrize(("architecture", "form"), [("deepseek_v3", "safetensors"), ("glm4moe", "gguf")])
def test_cases_around_a_model(architecture, form):
    model = generated(architecture, "--format", form)
    result = report("check", "--from", model, "--cases", 80)
    assert sum(count > 0 for count in result["damages"].values()) >= 6
    assert min(result["features"][name] for name in ("link", "cache", "denied")) > 0
    run("check", "--from", Path(model).parents[form == "gguf"], "--cases", 10, "--", WRAP, "weight_bytes", "{}", **OURS)


def test_a_bug_is_found_around_a_model_that_does_not_show_it():
    model = generated("llama")
    estimator = ["--profile", "stat-only", "--", *python(BUGS["own files"]), "{}"]
    run("shrink", model, *estimator)
    (finding,) = report("check", "--from", model, "--only", "exact", *estimator, exit=1)["findings"]
    assert (finding["features"], finding["files"]) == (["subfolder"], 1)


def test_nothing_is_drawn_around_a_damaged_model(forty_and_one):
    Path("m/extra/mtp.safetensors").unlink()
    assert "extra/mtp.safetensors is missing" in run("check", "--from", forty_and_one, exit=4).stderr
