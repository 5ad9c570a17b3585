"""This estimator of checkpoint sizes has 30 switchable bugs, written without sight of loadproof's generators.

Run `estimator.py --list` for the bugs, or `estimator.py BUG FORMAT QUANTITY` to answer requests as JSON lines.
The BUG `none` gives the right behaviour.
"""

import json
import sys

import read_gguf
import read_safetensors

WEIGHT = "weight_bytes"
TENSOR = "tensor_bytes"

# Each row holds a bug's name, a quantity in which it shows, and the mistake.
BUGS: dict[str, list[tuple[str, str, str]]] = {
    "safetensors": [
        ("st_index_cap", WEIGHT, "reads only the first 10 MiB of the index"),
        ("st_same_basename", WEIGHT, "takes shards in different subfolders for one file if their names match"),
        ("st_numbering_over_index", WEIGHT, "demands exactly N shards named -of-N even when there is an index"),
        ("st_five_digit_total", WEIGHT, "checks a numbered set only if both numbers have five digits"),
        ("st_sets_merged", WEIGHT, "pools numbered sets with different prefixes when checking for missing shards"),
        ("st_skips_training_state", WEIGHT, "drops files with 'optim' or 'ema' anywhere in their names"),
        ("st_dangling_link", WEIGHT, "passes over a dangling symlink when listing the folder"),
        ("st_header_characters", WEIGHT, "measures the header in characters instead of bytes"),
        ("st_null_metadata", TENSOR, "assumes that __metadata__ is never null"),
        ("st_dunder_names", TENSOR, "takes every header key that starts with two underscores for metadata"),
        ("st_sort_by_begin", TENSOR, "orders tensors by start offset alone, which misplaces empty ones"),
        ("st_row_packing", TENSOR, "rounds each row of a sub-byte tensor up to whole bytes"),
        ("st_int32_elements", TENSOR, "holds one tensor's element count in a signed 32-bit integer"),
        ("st_mapped_only", TENSOR, "counts only the tensors that the index lists"),
        ("st_names_merged", TENSOR, "counts a tensor name once even if several files hold it"),
    ],
    "gguf": [
        ("gg_array_cap", TENSOR, "refuses metadata arrays of more than 262,144 items"),
        ("gg_string_cap", WEIGHT, "refuses metadata strings of more than 1 MiB"),
        ("gg_strict_tokens", TENSOR, "demands valid UTF-8 of every string in an array"),
        ("gg_wide_array_items", TENSOR, "skips at most four bytes for each number in an array"),
        ("gg_key_suffix", TENSOR, "takes any key that ends in .alignment for general.alignment"),
        ("gg_inherited_alignment", TENSOR, "applies the first part's alignment to parts that state none"),
        ("gg_three_dimensions", TENSOR, "leaves the fourth dimension out of a tensor's size"),
        ("gg_blocks_over_total", TENSOR, "checks for whole blocks in the tensor instead of in each row"),
        ("gg_q8_1_size", TENSOR, "uses the old 40-byte block for Q8_1"),
        ("gg_empty_needs_padding", WEIGHT, "demands padding after the header of a file with no tensors"),
        ("gg_short_by_header", WEIGHT, "forgets the header's length when checking for truncation"),
        ("gg_zero_split_count", WEIGHT, "takes a merged file, whose split.count is 0, for a split model"),
        ("gg_resolves_first", WEIGHT, "resolves the first part's symlink before looking for the other parts"),
        ("gg_replaces_number", WEIGHT, "finds other parts by replacing the first 00001 in the file name"),
        ("gg_neighbour_repeats", TENSOR, "looks for repeated tensor names only in the same and the previous part"),
    ],
}


def list_bugs() -> list[dict[str, str]]:
    rows = []
    for file_format, bugs in BUGS.items():
        for name, quantity, mistake in bugs:
            rows.append({"name": name, "format": file_format, "quantity": quantity, "mistake": mistake})
    return rows


def estimate(path: str, bug: str, file_format: str, quantity: str) -> int:
    if file_format == "safetensors":
        weight_bytes, tensor_bytes = read_safetensors.measure(path, bug)
    else:
        weight_bytes, tensor_bytes = read_gguf.measure(path, bug)
    return weight_bytes if quantity == WEIGHT else tensor_bytes


def serve(bug: str, file_format: str, quantity: str) -> None:
    greeting = {"loadproof_adapter": 1, "name": "blind", "formats": [file_format], "quantities": [quantity]}
    print(json.dumps(greeting), flush=True)
    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        reply: dict[str, object] = {"id": None}
        try:
            request = json.loads(line)
            reply["id"] = request["id"]
            reply["bytes"] = estimate(request["path"], bug, file_format, quantity)
        except Exception as error:
            reply["refused"] = f"{type(error).__name__}: {error}"
        print(json.dumps(reply), flush=True)


def main(arguments: list[str]) -> int:
    if arguments == ["--list"]:
        print(json.dumps(list_bugs(), indent=2))
        return 0
    if len(arguments) == 3:
        bug, file_format, quantity = arguments
        names = ["none"] + [row["name"] for row in list_bugs()]
        if bug in names and file_format in BUGS and quantity in (WEIGHT, TENSOR):
            serve(bug, file_format, quantity)
            return 0
    print("usage: estimator.py --list | BUG safetensors|gguf weight_bytes|tensor_bytes", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
