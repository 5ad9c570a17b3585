"""`estimate` and `verify` with `--engine llama.cpp`."""

import pytest
from plans import ENGINE, TRACES, model_of, plan
from program import BUILD, GiB, MiB, refusal, report, run


def test_an_estimate_has_the_servers_cache():
    model = model_of("llama")
    result = report("estimate", model, "--engine", "llama.cpp")
    assert (result["engine"]["name"], result["cache"]["total_bytes"]) == ("llama.cpp", 16 * GiB)
    assert result["cache"] == plan(model, "--gpu h100")["estimate"]["cache"]
    assert report("estimate", model)["engine"]["name"] == "banks"
    run("estimate", model, "--engine", "llama.cpp", "-c", "max", exit=2)
    run("estimate", model, "--engine", "llama.cpp", "-ngl", 3, exit=2)


@pytest.mark.parametrize("word", ["--with=draft.gguf", "--spec-type=draft-mtp"])
def test_an_estimate_counts_what_drafts(word):
    trace = next(path for path, case in TRACES.items() if word in case["deployment"]["flags"])
    model = report("make", trace, "made")["model"]
    flags = [word.replace("=draft.gguf", "=made/draft.gguf")]
    alone, drafting = (report("estimate", model, *ENGINE[:2], "-c", "4k", *more)["cache"] for more in ([], flags))
    planned = report("plan", model, *ENGINE, "--device-memory", "4TiB", "-c", "4k", *flags, exit=None)
    assert alone["total_bytes"] < drafting["total_bytes"] == planned["estimate"]["cache"]["total_bytes"]


def test_what_the_server_cannot_draft_with_is_refused():
    model = model_of("llama")
    assert "no MTP block" in refusal(model, *ENGINE[:2], "--spec-type", "draft-mtp")["message"]
    words = [model, *ENGINE, "--gpu", "h100", "--with", model_of("qwen3moe"), "--with", model_of("deepseek3")]
    assert "drafts in one way" in refusal(*words, command="plan")["message"]


def test_a_limit_caps_the_one_pool_of_an_integrated_gpu():
    model = model_of("llama")
    words = ["plan", model, "-c", "4k", "--gpu", "gb10", "--host-memory", "100GiB"]
    assert report(*words, "--limit", "20GiB")["pools"]["unified"]["room_bytes"] == 20 * GiB
    assert report(*words, "--limit", "110GiB")["pools"] == report(*words)["pools"]


def test_no_gpu_is_taken_or_dropped_in_silence():
    model = model_of("llama")
    words = ["plan", model, "-c", "4k", "--host-memory", "64GiB"]
    hidden = report(*words, "--gpu", "2xh100", "--device", 1, env={"CUDA_VISIBLE_DEVICES": "2,3"}, exit=4)
    assert "takes GPU 1" in hidden["open_questions"][0]
    assert "one GPU" in run(*words, "--gpu", "2xh100", "--engine", "banks", exit=2).stderr
    run(*words, "--unified", env={"CUDA_VISIBLE_DEVICES": "-1"}, exit=2)


def test_banks_counts_none_of_llama_cpps_working_memory():
    words = ["plan", "--engine", "banks", model_of("llama"), "--device-memory", "12288MiB", "--host-memory", "64GiB"]
    usual, wide = (report(*words, "--context", "max", *more) for more in ([], ["--ubatch-size", 4096]))
    assert usual["pools"] == wide["pools"]
    assert usual["pools"]["device"]["room_bytes"] - usual["pools"]["device"]["need_bytes"] < 32 * MiB


@pytest.mark.skipif(not (BUILD / "drivers/double").exists(), reason="built without the CUDA Toolkit")
@pytest.mark.parametrize(
    ("script", "flags", "verdict"),
    [
        ("", "", "simulated"),
        (f"granule={32 * MiB},hides_granule=1", "", "refuted"),
        ("", "--device-memory 1GiB", "does_not_fit"),
    ],
)
def test_verify_on_the_double(script, flags, verdict):
    (model,) = report("generate", "g", "--format", "gguf", "--architecture", "llama", "--parameters", "100M")["models"]
    driver = {"LD_LIBRARY_PATH": BUILD / "drivers/double", "LOADPROOF_DOUBLE": script}
    words = [model["model"], *ENGINE[:2], "-c", 512, "-fa", "off", *flags.split(), "--reserve", "1000MiB"]
    assert report("verify", *words, exit=None, env=driver)["verdict"] == verdict


@pytest.mark.skipif(not (BUILD / "drivers/double").exists(), reason="built without the CUDA Toolkit")
def test_verify_allocates_the_footprint_on_each_gpu():
    (model,) = report("generate", "g", "--format", "gguf", "--architecture", "llama", "--parameters", "100M")["models"]
    driver = {"LD_LIBRARY_PATH": BUILD / "drivers/double", "LOADPROOF_DOUBLE": "devices=2"}
    verified = report("verify", model["model"], *ENGINE[:2], "-c", 512, "-fa", "off", exit=None, env=driver)
    assert (verified["verdict"], verified["reason"]) == ("simulated", None)
    needs = [verified["pools"][name]["need_bytes"] for name in ("device", "device1")]
    assert [device["planned_bytes"] for device in verified["devices"]] == needs
    assert all(0 < device["measured_bytes"] <= device["planned_bytes"] for device in verified["devices"])
