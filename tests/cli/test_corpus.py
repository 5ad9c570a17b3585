import json
from pathlib import Path

from program import LOADPROOF, REGRESSIONS, ROOT, refusal, report, run

ARTIFACT = "crash-" + "0" * 40


def test_every_target_has_seeds_a_dictionary_and_a_committed_corpus():
    for target in report("seeds", "start")["targets"]:
        assert any(Path("start", target["name"]).iterdir())
        assert Path("start", target["name"] + ".dict").read_text().startswith('"')
        assert target["kind"] == "canary" or any((ROOT / "corpus/fuzz" / target["name"]).iterdir())
    assert sum(path.stat().st_size for path in (ROOT / "corpus").rglob("*") if path.is_file()) < 5_000_000


def test_replay_says_what_an_input_is_and_which_law_breaks():
    Path("canary").mkdir()
    Path("canary/anything").write_text("1,5GiB")
    text = run("replay", "canary", exit=1).stdout
    assert "input of canary: a size" in text
    assert "a comma is refused by name" in text


def test_an_artifact_of_unknown_origin_goes_to_every_target():
    Path(ARTIFACT).write_text("1,5GiB")
    assert {"fuzz.size", "fuzz.gguf"} <= set(report("replay", ARTIFACT)["replayed"][0]["laws"])
    assert report("replay", ARTIFACT, "--target", "canary", exit=1)["verdict"] == "failed"


def test_a_file_that_is_neither_is_refused():
    Path("notes.txt").write_text("1,5GiB")
    assert refusal("notes.txt", command="replay")["code"] == "unsupported"


def test_keep_names_a_raw_input_and_replaces_nothing():
    Path(ARTIFACT).write_text("1,5GiB")
    assert "--target" in run("keep", ARTIFACT, "comma", exit=2).stderr
    assert run("keep", ARTIFACT, "comma", "--target", "canary").stdout == "corpus/regressions/comma/canary.input\n"
    run("replay", "corpus/regressions", exit=1)
    assert "not empty" in refusal(REGRESSIONS / "broken-index.json", "comma", command="keep")["message"]


def test_a_stored_sketch_replays_and_is_kept_as_a_manifest():
    Path("sketch.input").write_text("@ m.gguf\nk m.block_count 2\nt a I8 4\n? sizes_only\n")
    assert report("replay", "sketch.input")["replayed"][0]["laws"] == ["fuzz.manifest"]
    kept = Path(report("keep", "sketch.input", "old")["path"])
    (file,) = json.loads(kept.read_text())["files"]
    assert (kept.name, file["keys"]) == ("manifest.input", [{"name": "m.block_count", "value": 2}])
    assert report("replay", kept)["replayed"][0]["laws"] == ["fuzz.manifest"]


def test_keep_turns_the_generators_choices_into_a_case():
    Path(ARTIFACT).write_bytes(bytes([0, 0, 1, 3]))
    case = json.loads(Path(report("keep", ARTIFACT, "choices", "--target", "laws")["path"]).read_text())
    assert (case["loadproof_case"], case["law"]) == (1, "index.exact")
    run("replay", "corpus/regressions/choices")


def test_a_nightly_state_of_sketches_becomes_one_of_manifests(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "fuzz")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    from nightly_run.migration import turn_sketches_into_manifests
    from nightly_run.state import State

    sketches = sorted((ROOT / "corpus/released/sketch").iterdir())[:5]
    Path("state/corpus/sketch").mkdir(parents=True)
    Path("state/state.json").write_text('{"nightly_state": 1}\n')
    for sketch in sketches:
        Path("state/corpus/sketch", sketch.name).write_bytes(sketch.read_bytes())
    turn_sketches_into_manifests(State(Path("state")), LOADPROOF)
    assert [path.name for path in Path("state/corpus").iterdir()] == ["manifest"]
    assert [each["laws"] for each in report("replay", "state/corpus")["replayed"]] == [["fuzz.manifest"]] * 5
