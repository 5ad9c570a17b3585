"""`plan -- llama-server …`, with the command as its user has it."""

import json
from pathlib import Path

import pytest
from plans import EXITS, model_of, plan
from program import GiB, MiB, refusal, report, run
from sparse_gguf import write_gguf


def pasted(words, verdict="fits", gpu="rtx3090", host="8TiB", **options):
    result = report("plan", "--gpu", gpu, "--host-memory", host, "--", *words.split(), exit=EXITS[verdict], **options)
    assert result["verdict"] == verdict
    return result


def held(result, pool, purpose="weights"):
    return sum(each["bytes"] for each in result["allocations"] if (each["pool"], each["purpose"]) == (pool, purpose))


def after(flag, result):
    return result["command"][result["command"].index(flag) + 1]


@pytest.fixture
def moe():
    return model_of("qwen3moe")


def test_flags_with_no_bearing_are_kept_and_secrets_are_not_shown(moe):
    result = pasted(
        f"A=1 MY_TOKEN=hunter22 nice ./llama-server -m {moe} -c 4096 --jinja --top_k -1 --api-key swordfish"
    )
    assert result["command"][:4] == ["nice", "./llama-server", "-m", moe]
    assert result["command"][-5:-1] == ["--jinja", "--top_k", "-1", "--api-key"]
    assert result["environment"]["A"] == "1"
    assert "swordfish" not in json.dumps(result) and "hunter22" not in json.dumps(result)


@pytest.mark.parametrize(
    ("typed", "ours"),
    [
        ("-ot exps=CPU", "-ncmoe all"),
        (r"-ot blk\.[0-9]\.ffn_.*_exps=CPU", "-ncmoe 10"),
        ("-cmoe -ncmoe 3", "-ncmoe all"),
        ("-ncmoe 10 -ncmoe 3", "-ncmoe 10"),
        ("-ncmoe 10 -ot exps=CUDA0", "-ncmoe 10"),
        ("-ot exps=CUDA0 -ncmoe 10", "-ncmoe 0"),
        ("-ts 1,1", ""),
        ("-ngl -1 --fit off -fa 1 -np -1", ""),
    ],
)
def test_a_spelling_gives_the_plan_of_its_meaning(moe, typed, ours):
    result, same = pasted(f"llama-server -m {moe} -c 4096 {typed}"), plan(moe, f"--gpu rtx3090 -c 4096 {ours}")
    for pool, purpose in [("device", "weights"), ("pageable", "weights"), ("device", "cache")]:
        assert held(result, pool, purpose) == held(same, pool, purpose)


def test_the_servers_fit_shortens_the_context_before_it_moves_anything(moe):
    shorter = pasted(f"llama-server -m {moe} --fit-target 3000")
    assert 4096 < shorter["launch"]["context"] < 40960 and shorter["launch"]["n_cpu_moe"] == 0
    pool = shorter["pools"]["device"]
    assert 3000 * MiB <= pool["room_bytes"] - pool["need_bytes"] < 3100 * MiB
    moved = pasted(f"llama-server -m {moe} --fit-ctx 8192", gpu="rtx3060")["launch"]
    assert moved["context"] == 8192 and moved["n_cpu_moe"] > 0
    assert pasted(f"llama-server -m {moe} -c 0", gpu="rtx3060")["launch"]["context"] == 40960


@pytest.mark.parametrize("words", ["-ngl 99", "-ncmoe 1", "-ot nothing=CPU", "--fit off"])
def test_the_servers_fit_gives_up_where_the_command_places_anything(moe, words):
    pasted(f"llama-server -m {moe} -c 4096 {words}", "does_not_fit", gpu="rtx3060")


def test_what_the_server_keeps_by_default_is_not_lowered(moe):
    result = pasted(f"llama-server -m {moe} -c 4096", "does_not_fit", host="8GiB")
    assert (result["smallest_change"]["removed"], result["smallest_change"]["added"][0]) == ([], "--cache-ram")


def test_a_denial_shows_its_smallest_change_as_a_difference(moe):
    words = f"llama-server -m {moe} -ngl 99 -ncmoe 18 -c 16384 --jinja"
    change = pasted(words, "does_not_fit", gpu="rtx3060")["smallest_change"]
    assert change["removed"] == ["-ncmoe", "18"] and change["added"][0] == "-ncmoe"
    assert change["command"] == words.replace("-ncmoe 18", " ".join(change["added"])).split()
    pasted(" ".join(change["command"]), gpu="rtx3060")
    pasted(words.replace("-ncmoe 18", f"-ncmoe {int(change['added'][1]) - 1}"), "does_not_fit", gpu="rtx3060")
    text = run("plan", "--gpu", "rtx3060", "--host-memory", "64GiB", "--", *words.split(), exit=1).stdout
    assert f"- -ncmoe 18\n+ -ncmoe {change['added'][1]}\n" in text


@pytest.mark.parametrize(
    ("flags", "used"),
    [("--device CUDA2", "device2"), ("-sm none -mg 1", "device1"), ("-dev CUDA2,CUDA0 -sm none -mg 1", "device")],
)
def test_only_the_named_gpus_get_layers(moe, flags, used):
    result = pasted(f"llama-server -m {moe} -c 4096 {flags}", gpu="3xrtx3090")
    assert [pool for pool in ("device", "device1", "device2") if held(result, pool)] == [used]


@pytest.mark.parametrize(("visible", "verdict"), [("1", "fits"), ("0", "does_not_fit"), ("7", "undecided")])
def test_a_leading_variable_chooses_the_gpus(moe, visible, verdict):
    words = f"env CUDA_VISIBLE_DEVICES={visible} llama-server -m {moe} -c 4096 -ngl 99"
    assert pasted(words, verdict, gpu="rtx3060,rtx3090")["environment"]["CUDA_VISIBLE_DEVICES"] == visible


def test_variables_stand_for_flags(moe):
    result = pasted(f"LLAMA_ARG_MODEL={moe} LLAMA_ARG_N_CPU_MOE=7 llama-server", env={"LLAMA_ARG_CTX_SIZE": 2048})
    assert (after("--model", result), after("--n-cpu-moe", result), after("-c", result)) == (moe, "7", "2048")
    assert after("-c", pasted(f"LLAMA_ARG_CTX_SIZE=2048 llama-server -m {moe} -c 512")) == "512"


def test_the_cache_and_the_hosts_weights_go_where_the_flags_say(moe):
    result = pasted(f"llama-server -m {moe} -c 4096 -nkvo -cmoe -lm none")
    assert (held(result, "device", "cache"), held(result, "pageable", "cache")) == (0, 384 * MiB)
    assert held(result, "pinned") > 16 * GiB and held(result, "device", "page_tables") > 32 * MiB
    locked = pasted(f"llama-server -m {moe} -c 4096 -ncmoe 1 -lm mmap+mlock -cram 0")
    assert locked["pools"]["host"]["need_bytes"] >= Path(moe).stat().st_size


@pytest.mark.parametrize(
    ("start", "flags", "name", "when_short"),
    [
        ("", "--embeddings", "--embeddings", "does_not_fit"),
        ("", "-cram -1", "-cram", "does_not_fit"),
        ("", "-sm row", "-sm", "does_not_fit"),
        ("", "--flag-of-next-year 2", "--flag-of-next-year", "undecided"),
        ("", "--rpc elsewhere:1", "--rpc", "undecided"),
        ("", "--override-kv qwen3moe.block_count=int:2", "--override-kv", "undecided"),
        ("GGML_CUDA_ENABLE_UNIFIED_MEMORY=1", "", "GGML_CUDA_ENABLE_UNIFIED_MEMORY", "undecided"),
        ("numactl", "", "numactl", "does_not_fit"),
        ("nice -n 5 numactl --membind 0", "", "numactl", "does_not_fit"),
        ("env -u HOME", "", "env", "does_not_fit"),
    ],
)
def test_what_has_no_rule_is_handed_over_and_only_what_it_cannot_cure_is_denied(moe, start, flags, name, when_short):
    words = f"{start} llama-server -m {moe} -c 4096 -ngl 99 {flags}"
    result = pasted(words, "undecided")
    assert result["unplanned"] == [name] and set(flags.split()) <= set(result["command"])
    assert result["rehearse"][result["rehearse"].index("--") + 1 :] == words.split()
    pasted(words, when_short, gpu="rtx3060")


def test_a_flag_that_may_take_less_withholds_a_denial_that_is_not_of_the_weights(moe):
    pasted(f"llama-server -m {moe} -c 131072 -ngl 99", "does_not_fit")
    pasted(f"llama-server -m {moe} -c 131072 -ngl 99 -sm tensor", "undecided")


def test_an_older_spelling_is_open_and_todays_is_offered(moe):
    result = pasted(f"llama-server -m {moe} -fa --no-mmap -c 4096 --mlock", "undecided")
    assert result["unplanned"] == ["-fa", "--no-mmap", "--mlock"]
    assert result["smallest_change"]["added"] == ["-fa", "on", "--load-mode", "mlock"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-- llama-server -c 1", "names no model"),
        ("-- ./my-server -m M", "llama-server or vllm serve"),
        ("-- llama-server -m M -c lots", "lots"),
        ("-- llama-server -m M -c", "needs a value"),
        ("-- llama-server -m M --fit maybe", "maybe"),
        ("-- llama-server -m M -dev CUDA1", "CUDA1 is not among 1 GPU"),
        ("-- llama-server -m M -ot exps=CUDA3", "CUDA3"),
        ("-- llama-server -m M -c 32k", "only numbers"),
        ("-- llama-server -m .", "is a folder"),
        ("-- CUDA_VISIBLE_DEVICES=0,0 llama-server -m M", "twice"),
        ("M -- llama-server -m M", "give no MODEL"),
        ("-c 4096 -- llama-server -m M", "--context does not go"),
        ("--engine vllm -- llama-server -m M", "llama.cpp's"),
        ("M -ot (=CPU", "cannot be used"),
        ("M --jinja", "whole command"),
    ],
)
def test_a_usage_error_names_its_cause(moe, words, cause):
    typed = [moe if word == "M" else word for word in words.split()]
    assert cause in run("plan", "--gpu", "rtx3090", *typed, exit=2).stderr


def test_a_pattern_that_would_backtrack_for_ever_is_answered(moe):
    pasted(f"llama-server -m {moe} -c 4096 -ot (((.*)*)*)*X=CPU")


def test_a_missing_model_is_refused():
    assert refusal("--gpu", "t4", "--", "llama-server", "-m", "gone.gguf", command="plan")["code"] == "missing_file"


@pytest.mark.parametrize("flags", ["-hf owner/name", "-hf owner/name:q8_0", "-hf owner/name -hff m-Q8_0.gguf"])
def test_a_repository_is_read_as_the_server_would_fetch_it(hub, moe, flags):
    for file in list(Path("repo").rglob("*.*")):
        file.unlink()
    Path(moe).rename("repo/m-Q8_0.gguf")
    Path(model_of("llama")).rename("repo/a-Q2_K.gguf")
    result = pasted(f"llama-server {flags} -c 4096")
    assert result["estimate"]["architecture"] == "qwen3moe"
    assert result["command"][1 : 1 + len(flags.split())] == flags.split()


def test_a_captured_command_has_its_launch(moe):
    words = ["llama-server", "-m", moe, "-c", 8192, "-ncmoe", 20, "--jinja", "--embeddings"]
    captured = report("capture", "case.json", "--gpu", "rtx3060", "--host-memory", "64GiB", "--", *words)
    assert "leaves out --embeddings" in captured["notes"][-1]
    assert {"--context=8192", "--n-cpu-moe=20"} <= set(json.loads(Path("case.json").read_text())["deployment"]["flags"])
    run("replay", "case.json")


@pytest.mark.parametrize(("value", "verdict"), [("1", "fits"), ("yes", "does_not_fit"), ("", "does_not_fit")])
def test_a_switchs_variable_is_on_only_where_the_server_takes_it_so(moe, value, verdict):
    pasted(f"llama-server -m {moe} -c 4096 -ngl 99", verdict, gpu="rtx3060", env={"LLAMA_ARG_CPU_MOE": value})


def test_a_projector_that_is_named_is_loaded_whatever_else_is_said(moe):
    write_gguf(Path("p.gguf"), {"keys": {"architecture": "clip"}, "outside": {"v.a.weight": ["F32", 1024, 1024]}})
    plain = pasted(f"llama-server -m {moe} -c 4096 --no-mmproj")
    named = pasted(f"llama-server -m {moe} -c 4096 --mmproj p.gguf --no-mmproj", "undecided")
    assert held(named, "device") == held(plain, "device") + 4 * MiB
    for flags in (["-md", "p.gguf"], ["--mmproj", model_of("llama")]):
        assert "takes a" in refusal("--gpu", "h100", "--", "llama-server", "-m", moe, *flags, command="plan")["message"]


def test_only_secrets_are_hidden(moe):
    override = "tokenizer.ggml.add_bos_token=bool:false"
    result = pasted(
        f"llama-server -m {moe} --override-kv {override} --connect-code c0de --api-key=swordfish", "undecided"
    )
    assert override in result["command"] and override in result["rehearse"]
    assert "c0de" not in json.dumps(result) and "swordfish" not in json.dumps(result)


def test_experts_are_offered_to_a_host_that_has_room_only_for_fewer_saved_prompts():
    shape = ["--format", "gguf", "--architecture", "qwen3moe", "--parameters", "30B", "--seed", 9]
    command = ["llama-server", "-m", report("generate", "demo", *shape)["models"][0]["model"], "-ngl", 99, "-c", 16384]
    machine = ["--gpu", "rtx3060", "--host-memory", "14GiB"]
    (remedy,) = report("plan", *machine, "--", *command, exit=1)["would_fit"]
    assert (remedy["change"], "--cache-ram" in remedy["flags"]) == ("other_placement", True)
    assert report("plan", *machine, "--", *command, *remedy["flags"].split())["verdict"] == "fits"


def test_an_older_spelling_does_not_hide_the_change_that_fits():
    shape = ["--format", "gguf", "--architecture", "qwen3moe", "--parameters", "30B", "--seed", 9]
    command = ["llama-server", "-m", report("generate", "demo", *shape)["models"][0]["model"], "-ngl", 99, "-c", 16384]
    machine = ["--gpu", "rtx3060", "--host-memory", "64GiB"]
    change = report("plan", *machine, "--", *command, "-fa", exit=1)["smallest_change"]
    assert (change["removed"], change["added"][:3]) == (["-fa"], ["-fa", "on", "--n-cpu-moe"])
    assert report("plan", *machine, "--", *change["command"])["verdict"] == "fits"
