"""The quick part of what an unmodified llama.cpp must show. test_rehearse_every_engine.py has the rest."""

import pytest
from rehearsals import check_against_its_record, engine, figure, launches_in, needs_virtual_gpus, rehearse, twin_of

pytestmark = needs_virtual_gpus
RECORDED = launches_in("llama.cpp-7880.json")


@pytest.mark.parametrize("launch", [RECORDED[1], RECORDED[5]], ids=["two unequal cards", "an abort in the pool"])
def test_a_launch_takes_what_was_recorded(launch):
    check_against_its_record(launch)


def test_a_server_is_filled_on_loopback_whatever_it_is_told():
    server = [engine("llama.cpp-7880/bin/llama-server"), "-m", "{}", "-c", 4096, "-np", 2]
    told = ["--host", "0.0.0.0", "--port", 1, "--api-key", "secret"]
    result = rehearse(twin_of("llama"), "--gpu", "rtx3090", "--", *server, *told)
    assert (result["filled_tokens"], result["context_tokens"]) == (4096, 4096)


def test_a_cache_beyond_the_trained_context_is_filled_too():
    server = [engine("llama.cpp-7880/bin/llama-server"), "-m", "{}", "-c", 5120]
    short = ["--override-kv", "llama.context_length=int:2048"]
    assert rehearse(twin_of("llama"), "--gpu", "t4", "--", *server, *short)["filled_tokens"] == 5120


def test_a_server_that_loads_can_still_run_out():
    server = [engine("llama.cpp-7880/bin/llama-server"), "-m", "{}", "-fa", "off"]
    result = rehearse(
        twin_of("llama"), "--device-memory", "16GiB", "--reserve", 0, "--", *server, verdict="out_of_memory"
    )
    assert 0 < result["filled_tokens"] < result["context_tokens"]
    assert f"after {result['filled_tokens']:,} of" in result["reason"]
    assert figure(result, "refused_bytes") > [0]
