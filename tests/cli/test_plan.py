import json
from pathlib import Path

import pytest
from checkpoints import write_gguf, write_shard
from program import GiB, MiB, refusal, report, run

MACHINE = ["--engine", "banks", "--device-memory", "8GiB", "--host-memory", "32GiB"]


def test_a_pin_budget_of_15_gib(mixed_quant_model):
    plan = report("plan", mixed_quant_model, "--pin-budget", "15GiB", *MACHINE)
    residency = plan["residency"]
    assert residency["pinned_layers"] == list(range(5, 35))
    assert residency["pageable_layers"] == [*range(5), *range(35, 40)]
    assert (residency["pinned_bytes"], residency["registrations"]) == (15_665_725_440, 60)
    assert plan["pools"]["host"] == {"need_bytes": 20_887_633_920, "room_bytes": 29 * GiB}
    bank = {"name": "blk.5.gate_up", "pool": "pinned", "bytes": 301_989_888, "charged_bytes": 301_989_888}
    assert bank | {"purpose": "weights", "certainty": "exact"} in plan["allocations"]


def test_the_text_for_people(mixed_quant_model):
    assert run("plan", mixed_quant_model, "--pin-budget", "15GiB", *MACHINE).stdout.splitlines()[2:] == [
        "banks    19.45 GiB = 40 layers × 256 experts × (1,179,648 + 860,160) B, 7.1% over their payload",
        "layers   ░░░░░██████████████████████████████░░░░░  30 pinned, 10 pageable",
        "cache    is not counted without --context or --cache-bytes",
        "reserve  1.00 GiB is left for compute buffers and the engine's own context, which are not sized",
        "",
        "              need       room",
        "device  610.00 MiB   7.00 GiB  ██░░░░░░░░░░░░░░░░░░",
        "host     19.45 GiB  29.00 GiB  █████████████░░░░░░░",
        "pinned   14.59 GiB  15.00 GiB  ███████████████████░",
        "",
        "fits",
    ]


def test_experts_move_to_the_host_only_when_they_must(mixed_quant_model):
    assert report("plan", mixed_quant_model, *MACHINE)["residency"]["registrations"] == 80
    assert (
        report("plan", "--engine", "banks", mixed_quant_model, "--device-memory", "24GiB")["residency"]["registrations"]
        == 0
    )
    assert "device memory is short by" in run("plan", mixed_quant_model, *MACHINE, "--experts", "device", exit=1).stdout


@pytest.mark.parametrize(("memory", "exit"), [(GiB + 2 * MiB, 0), (GiB + 2 * MiB - 1, 1), ("100MiB", 1), (0, 1)])
def test_need_equal_to_room_fits_and_room_never_wraps(memory, exit):
    write_shard("a.safetensors", a=1)
    assert (
        report("plan", "--engine", "banks", ".", "--device-memory", memory, exit=exit)["pools"]["device"]["need_bytes"]
        == 2 * MiB
    )


def test_unknown_room_never_fits_and_a_known_shortfall_outranks_it(mixed_quant_model):
    no_such_device = ["--device", 1000, "--pin-budget", "1GiB"]
    plan = report("plan", mixed_quant_model, *no_such_device, "--host-memory", "32GiB", exit=4)
    assert (plan["verdict"], plan["pools"]["device"]["room_bytes"]) == ("undecided", None)
    plan = report("plan", mixed_quant_model, *no_such_device, "--host-memory", "8GiB", exit=1)
    assert plan["verdict"] == "does_not_fit"


def test_unified_memory_is_one_pool(mixed_quant_model):
    plan = report(
        "plan",
        "--engine",
        "banks",
        mixed_quant_model,
        "--unified",
        "--device-memory",
        "100GiB",
        "--host-memory",
        "50GiB",
    )
    assert list(plan["pools"]) == ["unified", "pinned"]
    assert plan["pools"]["unified"]["room_bytes"] == 40 * GiB


def test_a_tables_experts_are_charged_wherever_they_go():
    layers = [{"up": "F32", "down": "F32"}]
    table = {"layer_table": 1, "hidden": 4096, "intermediate": 4096, "experts": 64, "layer_count": 1, "layers": layers}
    Path("t.json").write_text(json.dumps(table))
    plan = report("plan", "--table", "t.json", *MACHINE, "--experts", "device", exit=1)
    assert plan["pools"]["device"]["need_bytes"] == 8 * GiB


def test_host_banks_need_sized_banks():
    write_gguf("m.gguf", {}, [("t", "F32", [1])])
    assert refusal("m.gguf", "--experts", "host", *MACHINE, command="plan")["code"] == "unsupported"


def test_page_tables_take_eight_bytes_for_each_pinned_page(mixed_quant_model):
    flags = ["--pin-budget", "15GiB", "--device-memory", "8GiB", "--host-memory", "32GiB"]
    last = report("plan", mixed_quant_model, *flags)["allocations"][-1]
    assert (last["name"], last["bytes"]) == ("page_tables", 15665725440 // 4096 * 8)


def test_a_table_that_gives_a_key_twice_is_refused(tmp_path):
    sizes = '"hidden": 1, "hidden": 2, "intermediate": 1, "experts": 1, "layer_count": 1'
    (tmp_path / "table.json").write_text(f'{{"layer_table": 1, {sizes}, "layers": [{{"up": 0, "down": 0}}]}}')
    assert '"hidden" twice' in refusal("--table", "table.json")["message"]


def test_what_pinning_costs_must_fit_where_the_reserve_cannot_hold_it(mixed_quant_model):
    overhead = 15_665_725_440 // 32

    def plan(spare, reserve, *flags, exit):
        host = ("--host-memory", 20_887_633_920 + spare, "--host-reserve", reserve, "--device-memory", "8GiB")
        return report("plan", mixed_quant_model, *host, *(flags or ("--pin-budget", "15GiB")), exit=exit)

    assert plan(overhead, 0, exit=0)["advice"] == []
    assert plan(overhead, overhead, exit=0)["pinning_overhead_bytes"] == overhead
    denied = plan(overhead - 1, 0, exit=1)
    assert denied["advice"][0].startswith("pinning can cost the host 466.88 MiB that is not charged")
    (remedy,) = denied["would_fit"]
    assert plan(overhead - 1, 0, *remedy["flags"].split(), exit=0)["residency"]["pinned_layers"]


def test_the_device_is_charged_what_an_h100_took(mixed_quant_model):
    plan = report("plan", mixed_quant_model, "--pin-budget", "15GiB", *MACHINE)
    assert 0 <= plan["pools"]["device"]["need_bytes"] - 637_534_208 <= 2 * 2**20


def test_a_limit_or_a_reserve_binds_the_host_where_there_is_no_device(mixed_quant_model):
    on_the_host = ["plan", mixed_quant_model, "--device", "none", "--host-memory", "32GiB"]
    assert report(*on_the_host)["verdict"] == "fits"
    for flags in (["--limit", "8GiB"], ["--reserve", "24GiB"]):
        assert report(*on_the_host, *flags, exit=1)["pools"]["host"]["room_bytes"] == 8 * GiB
    assert "--host-reserve sets that" in report(*on_the_host, "--reserve", "1GiB")["advice"][0]


def test_a_flag_that_changes_nothing_is_named():
    write_shard("dense/model.safetensors", a=1)
    (line,) = report("plan", "dense", *MACHINE, "--slots", 4)["advice"]
    assert line == "the model has no experts, so nothing is changed by --slots"
