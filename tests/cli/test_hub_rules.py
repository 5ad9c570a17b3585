"""Where loadproof must do as huggingface_hub does, and what other servers do that the Hub does not."""

import shutil
import threading
import time
from pathlib import Path

import pytest
from checkpoints import INDEX, write_shard
from hub import COMMIT, MODEL, counts, fail_on
from program import GiB, refusal, run


def tokens_sent(hub):
    return {token for _, token in hub.requests}


@pytest.mark.parametrize(
    "address",
    [
        "hf://owner/name",
        "hf://models/owner/name@main",
        "https://huggingface.co/owner/name",
        "hf.co/owner/name",
        "{hub}/owner/name",
        "{hub}/models/owner/name/tree",
    ],
)
def test_each_way_of_writing_an_address_leads_to_the_endpoint(hub, address):
    assert counts(address.format(hub=hub.url)) == counts("repo")


def test_a_data_set_is_not_taken_for_a_model_of_that_owner(hub):
    assert (refusal("hf://datasets/owner/name")["code"], hub.requests) == ("unsupported", [])


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline_it_reads_the_clients_cache(hub, monkeypatch, variable):
    monkeypatch.setenv(variable, "Yes")
    assert "OFFLINE" in refusal(MODEL)["message"]
    cached = Path("home/hub/models--owner--name")
    shutil.copytree("repo", cached / "snapshots" / COMMIT, copy_function=lambda old, new: Path(new).hardlink_to(old))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(COMMIT)
    assert counts(MODEL) == counts(f"{MODEL}@{COMMIT}") == counts("repo")
    assert hub.requests == []


def test_the_tokens_path_is_expanded_and_the_token_can_be_kept_back(hub, monkeypatch):
    Path("secret").write_text("hf_saved\n")
    monkeypatch.setenv("HERE", str(Path.cwd()))
    monkeypatch.setenv("HF_TOKEN_PATH", "${HERE}/secret")
    counts(MODEL)
    assert tokens_sent(hub) == {"Bearer hf_saved"}
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    counts(MODEL)
    assert tokens_sent(hub) == {None}


def test_a_rejected_token_is_no_missing_repository(hub):
    fail_on(hub, "", 9, lambda h: h.reply(401, X_Error_Message="Invalid credentials in Authorization header"))
    refused = refusal(MODEL)
    assert (refused["code"], "rejects your token" in refused["message"]) == ("io_error", True)


def test_a_wait_is_shown(hub):
    fail_on(hub, INDEX, 1, lambda handler: handler.reply(429, RateLimit='"resolvers";r=0;t=0'))
    assert f"{INDEX}: HTTP 429; waiting 1 s" in run("estimate", MODEL, "--json").stderr


@pytest.mark.parametrize("relation", ['rel="Next"', "REL=next", 'title="x"; rel="last next"'])
def test_the_next_page_is_found_however_it_is_marked(hub, relation):
    Path("repo", INDEX).unlink()
    write_shard("repo/z.safetensors", z=GiB)
    hub.page_size, hub.next_page = 1, relation
    assert counts(MODEL) == counts("repo")


def test_a_server_that_turns_a_burst_away_is_asked_more_gently(hub):
    for number in range(40):
        write_shard(f"repo/many/{number}.safetensors", **{f"t{number}": GiB})
    slots = threading.Semaphore(8)

    def serve_eight_at_once(handler):
        if not slots.acquire(blocking=False):
            return handler.reply(503, Retry_After=0)
        time.sleep(0.05)
        return slots.release()

    hub.intercept = serve_eight_at_once
    assert counts(f"{MODEL}/many") == counts("repo/many")


def test_a_403_means_absent_only_where_every_absent_name_gets_one(hub):
    write_shard("repo/lone/model.safetensors", a=GiB)
    model = f"{hub.url}/plain/lone/model.safetensors"
    hub.intercept = lambda h: not Path("repo", h.path.removeprefix("/plain/")).is_file() and h.reply(403)
    assert counts(model) == counts("repo/lone")
    fail_on(hub, INDEX, 99, lambda handler: handler.reply(403))
    assert refusal(model)["code"] == "io_error"


def test_an_index_of_no_stated_length(hub):
    def in_chunks(handler):
        body = Path("repo", INDEX).read_bytes().ljust(100_000)
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        return handler.wfile.write(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    fail_on(hub, INDEX, 99, in_chunks)
    assert counts(f"{hub.url}/plain/") == counts("repo")


@pytest.mark.parametrize("name", ["page.gguf", "page.safetensors"])
def test_a_sign_in_page_is_no_model_even_by_its_size(hub, name):
    Path("repo", name).write_text("<!doctype html><title>Sign in</title>".ljust(5000))
    assert refusal(f"{hub.url}/plain/{name}", "--sizes-only")["code"] == "malformed_header"
