"""Models that have not been downloaded, through libcurl and a loopback server."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from checkpoints import INDEX, write_gguf, write_shard
from hub import COMMIT, MODEL, Hub, counts, fail_on
from program import LOADPROOF, ROOT, GiB, refusal, report, run


@pytest.mark.parametrize("quirk", [{}, {"page_size": 1}, {"ignores_range": True}])
def test_it_equals_the_download(hub, quirk):
    vars(hub).update(quirk)
    for model in (
        MODEL,
        f"{MODEL}@v1/sub/b.safetensors",
        f"{hub.url}/owner/name/tree/main",
        f"{hub.url}/plain/",
        f"{hub.url}/plain/sub/b.safetensors",
        f"{hub.url}/plain/{INDEX}",
    ):
        assert counts(model) == counts("repo")


def test_it_is_pinned_and_fetches_only_headers(hub):
    assert report("estimate", f"{MODEL}@refs/pr/7")["revision"] == COMMIT
    assert hub.requests[0][0].endswith("/revision/refs%2Fpr%2F7")
    assert all(COMMIT in path for path, _ in hub.requests[1:])
    assert hub.furthest["sub/b.safetensors"] < 2**14
    assert hub.furthest["a b#.safetensors"] == Path("repo/a b#.safetensors").stat().st_size - GiB - 2000 - 1


def test_sizes_only_fetches_no_shard(hub):
    assert counts(MODEL, "--sizes-only") == counts("repo", "--sizes-only")
    assert list(hub.furthest) == [INDEX]


def test_shards_are_fetched_side_by_side(hub):
    for number in range(61):
        write_shard(f"repo/many/{number}.safetensors", **{f"t{number}": GiB})
    busy, most = [], []

    def note(handler):
        busy.append(1)
        time.sleep(0.1)
        most.append(len(busy))
        busy.pop()

    hub.intercept = note
    assert counts(f"{MODEL}/many") == counts("repo/many")
    assert max(most) > 4


def test_a_split_gguf_and_a_companion(hub):
    for part in (0, 1):
        keys = {"split.no": part, "split.count": 2, "split.tensors.count": 2, "note": "x" * 300_000}
        write_gguf(f"repo/q/m-0000{part + 1}-of-00002.gguf", keys, [(f"t{part}", "F32", [2**28])])
    write_gguf("repo/q/mmproj.gguf", {}, [("v", "F32", [8])])
    for model in (f"{MODEL}/q", f"{hub.url}/plain/q/m-00002-of-00002.gguf"):
        assert counts(model, "--with", "mmproj.gguf") == counts("repo/q", "--with", "repo/q/mmproj.gguf")
    assert (
        report("plan", "--engine", "banks", f"{MODEL}/q", "--device-memory", "8GiB", "--host-memory", "8GiB")["verdict"]
        == "fits"
    )
    run("verify", "--engine", "banks", f"{MODEL}/q", exit=2)


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_token_stays_with_the_hub(hub, monkeypatch, is_saved):
    if is_saved:
        Path("home").mkdir()
        Path("home/token").write_text("hf_secret\r\n")
    else:
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
    with Hub() as hub.files_from:
        assert counts(MODEL) == counts("repo")
        assert {token for _, token in hub.requests} == {"Bearer hf_secret"}
        assert {token for _, token in hub.files_from.requests} == {None}
        hub.files_from.shutdown()
    fail_on(
        hub,
        "resolve",
        9,
        lambda handler: handler.reply(403, b"hf_secret", X_Error_Code="GatedRepo", X_Error_Message="hf_secret"),
    )
    result = run("estimate", MODEL, "--json", exit=3)
    assert "gated" in result.stderr
    assert "hf_secret" not in result.stdout + result.stderr


def test_a_signed_url_is_not_repeated(hub):
    message = refusal(hub.url.replace("//", "//user:password@") + "/plain/absent.gguf?signature=abc")["message"]
    assert "password" not in message
    assert "signature" not in message


def cut_short(handler):
    return handler.reply(206, b"{", length=50, Content_Range="bytes 0-49/50")


FAILURES = {
    "503": lambda handler: handler.reply(503, Retry_After=0),
    "429": lambda handler: handler.reply(429, RateLimit='"api";r=0;t=0'),
    "cut short": cut_short,
    "silence": lambda handler: time.sleep(1.5) or handler.reply(500),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_is_retried(hub, failure):
    fail_on(hub, INDEX, 1, FAILURES[failure])
    assert counts(MODEL, "--http-timeout", 1 if failure == "silence" else 60) == counts("repo")


# The others would wait out the whole schedule, which the unit tests hold.
@pytest.mark.parametrize("failure", ["503", "silence"])
def test_a_failure_that_lasts_is_never_an_absent_index(hub, failure):
    fail_on(hub, INDEX, 99, FAILURES[failure])
    assert refusal(f"{hub.url}/plain/", "--http-timeout", 1 if failure == "silence" else 60)["code"] == "io_error"
    assert len([path for path, _ in hub.requests if INDEX in path]) <= 12


@pytest.mark.parametrize(
    ("part", "act", "code", "words"),
    [
        ("revision", lambda h: h.reply(404, X_Error_Code="RevisionNotFound"), "missing_file", "no such revision"),
        ("revision", lambda h: h.reply(401), "missing_file", "private"),
        ("revision", lambda h: h.reply(200, b"<html>"), "io_error", "JSON"),
        ("revision", lambda h: h.reply(429, Retry_After=3600), "io_error", "3600 s"),
        ("revision", lambda h: h.reply(302, Location=h.path), "io_error", "without end"),
        ("revision", lambda h: h.reply(302, Location="ftp://127.0.0.1/x"), "io_error", "malformed"),
        ("tree", lambda h: h.reply(200, b"[]", Link=f'<{h.path}>; rel="next"'), "io_error", "does not come to an end"),
        ("tree", lambda h: h.reply(200, b'[{"type": "file", "path": "x"}]'), "io_error", "no type, path or size"),
        (INDEX, lambda h: h.reply(404), "missing_file", INDEX),
        ("sub/b", lambda h: h.reply(206, b"x", Content_Range="bytes 0-0/1"), "mismatch", "another file"),
        ("sub/b", lambda h: h.reply(206, b"x", Content_Range="bytes 0-0/*"), "io_error", "sent 1 byte"),
    ],
)
def test_refusals(hub, part, act, code, words):
    fail_on(hub, part, 99, act)
    refused = refusal(MODEL)
    assert (refused["code"], words in refused["message"]) == (code, True), refused


def test_a_folder_that_cannot_be_listed_is_not_guessed_at(hub):
    assert refusal(f"{hub.url}/plain/sub/")["code"] == "unsupported"


def test_a_local_run_does_not_load_libcurl(hub):
    def loads_curl(model):
        traced = subprocess.run(
            [LOADPROOF, "estimate", model], env={**os.environ, "LD_DEBUG": "libs"}, capture_output=True, check=True
        )
        return b"libcurl" in traced.stderr

    assert (loads_curl("repo"), loads_curl(MODEL)) == (False, True)


def test_a_slice_or_a_stump_is_not_taken_for_the_file(hub):
    write_gguf("repo/m.gguf", {}, [("t", "F32", [2**20])])
    size = Path("repo/m.gguf").stat().st_size
    fail_on(hub, "m.gguf", 9, lambda h: h.reply(200, bytes(2**14), Content_Range=f"bytes 0-16383/{size}"))
    assert report("estimate", f"{hub.url}/plain/m.gguf", "--sizes-only")["weight_bytes"] == size

    def stump(handler):
        handler.close_connection = True
        return handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + bytes(5000))

    fail_on(hub, "m.gguf", 9, stump)
    assert refusal(f"{hub.url}/plain/m.gguf", "--sizes-only")["code"] == "io_error"


@pytest.mark.parametrize("url", ["http://user:secret@127.0.0.1:99999/m.gguf", "http://"])
def test_a_url_that_libcurl_cannot_read_is_refused_unquoted(hub, url):
    message = refusal(url)["message"]
    assert ("malformed" in message, "secret" in message) == (True, False)


def test_without_libcurl_only_what_is_remote_is_lost(hub):
    Path("libcurl.so.4").touch()
    broken = {"LD_LIBRARY_PATH": Path.cwd()}
    assert refusal(f"{hub.url}/plain/a.gguf", env=broken)["file"] == "libcurl.so.4"
    checked = run("check", "--cases", 2, env=broken)
    assert ("are left out" in checked.stderr, "remote." in checked.stdout) == (True, False)
    run("replay", ROOT / "corpus/fuzz/laws", env=broken)
