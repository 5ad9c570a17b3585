import os
from pathlib import Path

import pytest
from checkpoints import INDEX, write_index, write_raw_shard, write_shard, write_sparse
from program import refusal, report, run, warnings_in


@pytest.fixture
def total():
    write_index("m", {"a": "a.safetensors", "b": "tensors/b.safetensors"}, total_size=30)
    return write_shard("m/a.safetensors", a=10) + write_shard("m/tensors/b.safetensors", b=20)


@pytest.mark.parametrize("model", ["m", "m/", f"m/{INDEX}", "m/a.safetensors", "m/tensors/b.safetensors"])
def test_every_way_of_naming_the_model_gives_all_of_it(total, model):
    estimate = report("estimate", model)
    assert (estimate["weight_bytes"], estimate["tensor_bytes"]) == (total, 30)
    assert [file["path"] for file in estimate["files"]] == ["a.safetensors", "tensors/b.safetensors"]
    assert (estimate["banks_status"], estimate["banks"], estimate["warnings"]) == ("dense", None, [])


def test_files_left_out_are_named_with_their_size(total):
    write_shard("m/original/consolidated.safetensors", c=4096)
    estimate = report("estimate", "m")
    assert estimate["weight_bytes"] == total
    assert "original/consolidated.safetensors (4.07 KiB)" in warnings_in(estimate)["files_left_out"]


def test_a_file_that_no_index_names_stands_for_itself(total):
    size = write_shard("m/vision.safetensors", v=5)
    assert report("estimate", "m/vision.safetensors")["weight_bytes"] == size


def test_a_shard_beside_a_broken_index_is_not_sized_alone(total):
    Path("m", INDEX).write_text("{")
    assert refusal("m/a.safetensors")["code"] == "malformed_index"


def test_total_size_only_warns_unless_it_is_the_one_sign_of_a_short_file(total):
    write_index("m", {"a": "a.safetensors"}, total_size=10**6)
    assert "total_size_disagrees" in warnings_in(report("estimate", "m"))
    assert refusal("m", "--sizes-only")["code"] == "truncated"


def test_a_stale_tensor_counts_with_a_warning(total):
    write_shard("m/a.safetensors", a=10, b=20)
    estimate = report("estimate", "m")
    assert estimate["tensor_bytes"] == 50
    assert "a.safetensors" in warnings_in(estimate)["stale_tensors"]


@pytest.mark.parametrize(
    "names", [["m-1-of-2", "m-02-of-2"], ["m_00000-of-00001", "m_00001-of-00001"], ["m-1-of-2", "m-2-of-02"]]
)
def test_numbered_sets_in_every_spelling(names):
    total = sum(write_shard(f"m/{name}.safetensors", **{name: 1}) for name in names)
    assert report("estimate", f"m/{names[0]}.safetensors")["weight_bytes"] == total
    Path(f"m/{names[1]}.safetensors").unlink()
    assert refusal("m")["code"] == refusal(f"m/{names[0]}.safetensors")["code"] == "missing_file"


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("", "malformed_index"),
        (".", "not_a_file"),
        ("a.safetensors/", "not_a_file"),
        ("a.safetensors\0x", "unsafe_path"),
        ("n" * 5000, "missing_file"),
        ("a.safetensors/b", "missing_file"),
    ],
    ids=range(6),
)
def test_names_that_are_no_file(total, name, code):
    write_index("m", {"a": name})
    assert refusal("m")["code"] == code


def test_utf16_is_refused_by_name(total):
    index = Path("m", INDEX)
    index.write_text(index.read_text(), encoding="utf-16")
    assert "UTF-16" in refusal("m")["message"]


def test_a_web_page_in_place_of_a_shard():
    Path("a.safetensors").write_text("<!DOCTYPE html><title>401 Unauthorized</title>")
    assert refusal("a.safetensors")["code"] == "malformed_header"


def test_a_header_with_no_tensors():
    write_raw_shard("a.safetensors", b"{}", 0)
    assert report("estimate", "a.safetensors")["tensor_bytes"] == 0


def test_other_formats_are_named():
    Path("pytorch_model.bin").write_bytes(b"PK\3\4")
    assert (refusal(".")["code"], refusal("pytorch_model.bin")["code"]) == ("no_weights", "unsupported")
    assert "PyTorch" in refusal(".")["message"]


def test_a_pointer_that_was_cut_short_is_not_a_smaller_number():
    Path("a.safetensors").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4792")
    assert refusal(".", "--sizes-only")["code"] == "lfs_pointer"


def test_names_stay_text():
    write_index("m", {"a": "\x1b]0;owned\x07.safetensors"})
    assert "\x1b" not in run("estimate", "m", exit=3).stderr
    assert refusal("m")["file"] == "\x1b]0;owned\x07.safetensors"

    write_shard(os.fsdecode(b"latin/caf\xe9.safetensors"), a=1)
    assert report("estimate", "latin")["files"][0]["path"] == "caf\ufffd.safetensors"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": "//",\n}', "line 2 has a comma before"),
        ("// mine\n{}", "line 1 has a comment"),
        ('{"a": NaN}', '"NaN"'),
        ("{}\n{}", "line 2 has more text"),
        ('{"a": "\\"}', "cut short"),
    ],
)
def test_broken_json_is_explained(total, text, cause):
    Path("m", INDEX).write_text(text)
    assert cause in refusal("m")["message"]


def test_an_index_of_another_name_can_show_that_the_folder_is_not_all(total):
    Path("m", INDEX).rename("m/consolidated.safetensors.index.json")
    assert refusal("m")["code"] == "ambiguous"
    Path("m/tensors/b.safetensors").unlink()
    assert refusal("m")["code"] == "missing_file"


def test_a_companion_in_a_hub_cache_is_listed_from_the_snapshot():
    for path in ("model.safetensors", "extras/mtp.safetensors"):
        write_shard(Path("cache/snapshots/5e5e", path), a=1)
    Path("cache/refs").mkdir()
    Path("cache/refs/main").write_text("5e5e")
    write_shard("draft/a.safetensors", a=1)
    for typed, path in {
        "cache/snapshots/5e5e/extras/mtp.safetensors": "extras/mtp.safetensors",
        "extras": "extras/mtp.safetensors",
        "draft": "../../../draft/a.safetensors",
    }.items():
        files = report("estimate", "cache", "--with", typed)["files"]
        assert [file["path"] for file in files] == ["model.safetensors", path]


def test_only_a_shard_is_looked_up_in_the_index_above_it():
    write_index("model", {"a": "sub/notes.txt"})
    write_sparse("model/sub/notes.txt", b"text", 4)
    assert refusal("model/sub/notes.txt")["code"] == "unsupported"


def test_a_companion_is_the_same_from_the_models_folder(total):
    write_index("m/draft", {"a": "sub/a.safetensors", "b": "sub/b.safetensors"})
    both = total + write_shard("m/draft/sub/a.safetensors", a=1) + write_shard("m/draft/sub/b.safetensors", b=2)
    for typed in ("m/draft/sub/a.safetensors", "draft/sub/a.safetensors", "draft", "../m/draft"):
        assert report("estimate", "m", "--with", typed)["weight_bytes"] == both


def test_a_warning_about_a_companion_names_its_folder(total):
    write_index("m/draft", {"a": "a.safetensors"})
    write_shard("m/draft/a.safetensors", a=1, stale=1)
    (warning,) = report("estimate", "m", "--with", "draft")["warnings"]
    assert (warning["code"], warning["message"].split(": ")[0]) == ("stale_tensors", "draft")


def test_no_spelling_counts_the_model_twice(total):
    Path("m/self").symlink_to(".")
    for typed in ("m", "../m", "../m/a.safetensors", "self"):
        assert refusal("m", "--with", typed)["code"] == "ambiguous"
    assert refusal("m", "--with", "nothing/..")["code"] == "missing_file"


def test_a_hub_cache_can_be_a_companion(total):
    draft = write_shard("cache/snapshots/5e5e/model.safetensors", a=1)
    assert report("estimate", "m", "--with", "cache")["weight_bytes"] == total + draft
    assert refusal("cache", "--with", "cache")["code"] == "ambiguous"
