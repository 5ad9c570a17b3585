"""How much is accepted, and how little it takes to refuse the rest."""

import json
import os
import resource
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from checkpoints import INDEX, gguf_string, write_gguf, write_index, write_raw_shard, write_shard, write_sparse
from program import IS_SANITIZED, LOADPROOF, GiB, MiB, refusal, report, warnings_in

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="ASan changes what memory a process takes")

# A small process runs it, since a child starts out with its parent's peak memory.
MEASURE = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def estimate_and_peak_bytes(model):
    command = [sys.executable, "-Sc", MEASURE, LOADPROOF, "estimate", model, "--json"]
    answer, peak_kib = subprocess.check_output(command, text=True).splitlines()
    return json.loads(answer), int(peak_kib) * 1024


def gguf(tensors, keys, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + rest


def key_with(value):
    return gguf(0, 1, gguf_string("k") + value)


HOSTILE = {
    "index past its limit": (INDEX, b"{", 513 * MiB, "over_limit"),
    "index of zeros": (INDEX, b"{", 500 * MiB, "malformed_index"),
    "index nested deep": (INDEX, b'{"a":' + b"[" * 100 + b"]" * 100 + b"}", None, "over_limit"),
    "long index nested deep": (INDEX, lambda: b'{"a":' + b"[" * 80 * MiB, None, "over_limit"),
    "long index nested deep late": (INDEX, lambda: b" " * 3 * MiB + b'{"a":' * 16 * MiB, None, "over_limit"),
    "header past its limit": ("a.safetensors", struct.pack("<Q", 100_000_001) + b"{", GiB, "over_limit"),
    "header of zeros": ("a.safetensors", struct.pack("<Q", 100_000_000) + b"{", GiB, "malformed_header"),
    "tensor count": ("a.gguf", gguf(2**62, 0), GiB, "over_limit"),
    "tensors of zeros": ("a.gguf", gguf(4_000_000, 0), GiB, "malformed_header"),
    "key count": ("a.gguf", gguf(0, 2**32), GiB, "over_limit"),
    "key length": ("a.gguf", gguf(0, 1, struct.pack("<Q", GiB)), 2 * GiB, "over_limit"),
    "string length": ("a.gguf", key_with(struct.pack("<IQ", 8, 4 * GiB)), 8 * GiB, "over_limit"),
    "array length": ("a.gguf", key_with(struct.pack("<IIQ", 9, 10, 2**61)), GiB, "truncated"),
    "string count": ("a.gguf", key_with(struct.pack("<IIQ", 9, 8, 2**30)), 16 * GiB, "over_limit"),
    "part count": ("a-00001-of-9999999999.gguf", gguf(0, 0), None, "over_limit"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_is_refused_in_little_memory(name):
    path, head, size, code = HOSTILE[name]
    head = head() if callable(head) else head
    write_sparse(path, head, size or len(head))
    answer, peak = estimate_and_peak_bytes(".")
    assert answer["refusal"]["code"] == code
    assert peak < 64 * MiB


def test_the_parts_of_a_split_gguf_do_not_each_take_a_huge_page():
    parts, each = 100, 2500
    for part in range(parts):
        keys = {"split.no": part, "split.count": parts, "split.tensors.count": parts * each}
        tensors = [(f"{part}.{number}.".ljust(63, "x"), "F32", [8]) for number in range(each)]
        write_gguf(f"a-{part + 1:05}-of-{parts:05}.gguf", keys, tensors)
    answer, peak = estimate_and_peak_bytes(".")
    assert answer["tensor_bytes"] == parts * each * 32
    assert peak < parts * MiB


@pytest.mark.parametrize("name", [INDEX, "a.safetensors", "a.gguf"])
@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero"), lambda path: path.symlink_to(path)]
)
def test_what_is_not_a_file_is_never_opened(name, make):
    make(Path(name))
    assert refusal(".")["code"] == refusal(name)["code"] == "not_a_file"


def test_two_million_tensors_in_ten_thousand_shards_with_an_index_of_256_mib():
    entry = '"{0}.%d":{{"dtype":"U8","shape":[1],"data_offsets":[%d,%d]}}'
    header = "{{" + ",".join(entry % (i, i, i + 1) for i in range(200)) + "}}"
    lines = ",".join(f'"{{0}}.{i}":{" " * 112}"{{0}}.safetensors"' for i in range(200))
    with Path(INDEX).open("w") as index:
        for shard in range(10_000):
            write_raw_shard(f"{shard}.safetensors", header.format(shard).encode(), 200)
            index.write(("," if shard else '{"weight_map":{') + lines.format(shard))
        index.write("}}")
    assert Path(INDEX).stat().st_size >= 256 * MiB
    assert report("estimate", ".")["tensor_bytes"] == 2_000_000

    for most in (64 * MiB, 192 * MiB):
        limited = refusal(".", preexec_fn=lambda most=most: resource.setrlimit(resource.RLIMIT_AS, (most, most)))
        assert limited["code"] == "out_of_memory"


def test_a_crowd_of_other_files_in_a_subfolder_hides_no_weights():
    write_shard("a.safetensors", a=1)
    write_shard("samples/z.safetensors", z=1)
    for number in range(2100):
        Path(f"samples/{number}.png").touch()
    assert "samples/z.safetensors" in warnings_in(report("estimate", "."))["files_left_out"]


def test_a_crowded_folder_is_not_surveyed_whole():
    write_shard("a.safetensors", a=1)
    write_index(".", {"a": "a.safetensors"})
    for number in range(2100):
        Path(f"other-{number}.safetensors").touch()
    assert "and 1994 more" in warnings_in(report("estimate", "."))["files_left_out"]


def test_brackets_inside_the_strings_of_a_long_index_are_not_nesting():
    name = '\\"' + "[{" * 400_000
    write_index(".", {name: "a.safetensors", "x" * 2**20: "a.safetensors"})
    write_shard("a.safetensors", **{name: 1, "x" * 2**20: 1})
    assert report("estimate", ".")["tensor_bytes"] == 2


def test_one_tensor_or_shard_too_many():
    Path(INDEX).write_text('{"weight_map": {' + '"": "a",' * 4_000_000 + '"": "a"}}')
    assert "more than 4,000,000 tensors" in refusal(".")["message"]
    write_index(".", {str(number): str(number) for number in range(100_000)})
    assert "more than 99,999 files" in refusal(".")["message"]


def test_the_shards_together_hold_four_million_tensors_and_no_more():
    entries = ",".join(f'"#{i}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}' for i in range(1_000_000))
    for number in range(4):
        write_shard(f"a{number}.safetensors")
        write_raw_shard(f"b{number}.safetensors", ("{" + entries.replace("#", str(number)) + "}").encode(), 0)
    assert report("estimate", ".")["tensor_bytes"] == 0
    write_shard("a0.safetensors", one_more=1)
    assert refusal(".")["code"] == "over_limit"


def test_a_folder_holds_half_a_million_entries_and_no_more():
    write_shard("a.safetensors", a=1)
    for number in range(499_999):
        # Links are quicker to make than files, but a file can have only so many.
        os.link(str(number - number % 50_000), str(number)) if number % 50_000 else Path(str(number)).touch()
    assert report("estimate", ".")["tensor_bytes"] == 1
    Path("one-more").touch()
    assert refusal(".")["code"] == "over_limit"
