#!/usr/bin/env python3
"""Tries the laws, the corpus and the tests on a seeded sample of universalmutator's mutants of src/."""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import islice
from pathlib import Path

from common import CORES, ROOT, folder_of, measure_build, publish, run_in_venv, table
from mutant_bench import Bench
from mutants import Mutant, all_mutants


def ends_of(mutants: list[Mutant], jobs: int, laws_only: bool) -> Iterator[tuple[Mutant, str]]:
    """In their own order, so that the sample does not depend on the number of jobs."""
    build = measure_build("loadproof", *([] if laws_only else ["unit_tests", "fault_tests"]))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        idle = [Bench(build, Path(scratch), Path(tempfile.mkdtemp(dir=scratch)), laws_only) for _ in range(jobs)]
        idle[0].prepare(mutants[0].file)
        if idle[0].killer():
            sys.exit("the unchanged source does not pass, so a failure would prove nothing")

        def end_of(mutant: Mutant) -> str | None:
            bench = idle.pop()
            end = bench.end_of(mutant)
            is_proven = end == "survived" and bench.optimises_alike(mutant)
            idle.append(bench)
            return "alike" if is_proven else end

        try:
            yield from ((mutant, end) for mutant, end in zip(mutants, pool.map(end_of, mutants), strict=True) if end)
        finally:
            pool.shutdown(cancel_futures=True)


def labelled(mutant: Mutant, end: str) -> str:
    return "listed" if end == "survived" and mutant.is_listed_as_equivalent() else end


def shown(ends: Iterable[tuple[Mutant, str]]) -> Iterator[tuple[Mutant, str]]:
    for number, (mutant, end) in enumerate(ends, 1):
        print(f"{number} {labelled(mutant, end)}: {mutant.path}:{mutant.line}\n{mutant.change()}", flush=True)
        yield mutant, end


def row(name: str, ends: Counter[str]) -> list[object]:
    counts = [
        ends["laws"],
        ends["judged"],
        ends["corpus"] + ends["tests"],
        ends["alike"] + ends["listed"],
        ends["survived"],
    ]
    return [name, ends.total(), *counts, f"{(ends['laws'] + ends['judged']) / ends.total():.0%}"]


def scores(seed: int, ends: list[tuple[Mutant, str]]) -> str:
    heading = [
        "Folder",
        "Mutants",
        "Generated laws",
        "Recorded judges",
        "Corpus and tests",
        "Equivalent",
        "Left",
        "Laws kill",
    ]
    rows = [
        row(folder, Counter(labelled(*each) for each in ends if folder_of(each[0].file) == folder))
        for folder in sorted({folder_of(mutant.file) for mutant, _ in ends})
    ]
    return table(heading, [*rows, row(f"**All, seed {seed}**", Counter(labelled(*each) for each in ends))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--mutants", type=int, default=200, help="how many that compile")
    parser.add_argument("--jobs", type=int, default=CORES)
    parser.add_argument("--laws-only", action="store_true", help="try neither the corpus nor the tests")
    then = parser.add_mutually_exclusive_group()
    then.add_argument(
        "--relabel", action="store_true", help="score this seed's last run by today's list of equivalents"
    )
    then.add_argument("--survivors", action="store_true", help="try its survivors on today's tests, and score nothing")
    options = parser.parse_args()

    record = ROOT / f"build/mutation-{options.seed}.json"
    if not options.relabel and not options.survivors:
        mutants = list(all_mutants())
        random.Random(options.seed).shuffle(mutants)
        sample = shown(islice(ends_of(mutants, options.jobs, options.laws_only), options.mutants))
        record.write_text(json.dumps([[astuple(mutant), end] for mutant, end in sample]))
    ends = [(Mutant(*fields), end) for fields, end in json.loads(record.read_text())]

    if not options.survivors:
        publish("benchmarks.md", "mutation", scores(options.seed, ends))
        return
    left = {mutant: mutant.moved() for mutant, end in ends if labelled(mutant, end) == "survived"}
    present = [moved for moved in left.values() if moved]
    retried = dict(shown(ends_of(present, options.jobs, options.laws_only))) if present else {}
    for mutant in (mutant for mutant, moved in left.items() if moved not in retried):
        print(f"not tried, since it no longer applies: {mutant.path}:{mutant.line}\n{mutant.change()}")
    if "survived" in retried.values():
        sys.exit("some still survive")


if __name__ == "__main__":
    run_in_venv("mutator")
    main()
