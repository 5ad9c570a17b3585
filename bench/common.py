"""What the benchmarks share: building, the peers, the hardware's name, and the figures' places in the docs."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))
CORPUS = [ROOT / "corpus" / name for name in ("regressions", "models", "rehearsed", "released", "fuzz", "traces")]
Report = dict[str, Any]


@cache
def loadproof() -> Path:
    """The release build, or the binary that LOADPROOF names."""
    if "LOADPROOF" in os.environ:
        return Path(os.environ["LOADPROOF"])
    subprocess.run([ROOT / "scripts/build", "release", "loadproof"], check=True)
    return ROOT / "build/release/loadproof"


def report(command: str, *arguments: object, **options: Any) -> Report:
    words = [str(word) for word in (loadproof(), command, "--json", *arguments)]
    parsed: Report = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False, **options).stdout)
    if "error" in parsed or "refusal" in parsed:
        raise SystemExit(f"{' '.join(words)} did not run")
    return parsed


def install(group: str) -> None:
    """Installs a group of scripts/packages.txt."""
    subprocess.run(
        ["bash", "-c", 'source "$0" && install_packages "$1"', ROOT / "scripts/common.sh", group], check=True
    )


def peers(*groups: str) -> Path:
    return Path(subprocess.check_output([ROOT / "scripts/install-peers", *groups], text=True).strip())


def run_in_venv(group: str) -> None:
    """Starts this script again with the Python that has that group, unless it runs there already."""
    venv = peers(group) / group
    if Path(sys.prefix) != venv:
        os.execv(venv / "bin/python", [str(venv / "bin/python"), "-B", *sys.argv])


def release_0_2() -> Path:
    """That release's program, built once from this repository's history."""
    folder = peers() / "release-0.2"
    program = folder / "build/release/loadproof"
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source = subprocess.check_output(["git", "-C", ROOT, "archive", "481bf29"])
        subprocess.run(["tar", "-x", "-C", folder], input=source, check=True)
        subprocess.run([folder / "scripts/build", "release", "loadproof"], check=True)
    return program


def measure_build(preset: str, *targets: str) -> Path:
    install("test")
    subprocess.run([ROOT / "scripts/build", preset, *targets], check=True)
    return ROOT / "build" / preset


def folder_of(path: Path) -> str:
    """The folder of src/ that a file is scored under. Each engine counts as one."""
    steps = path.relative_to(ROOT / "src").parts[:-1]
    return "/".join(steps[: 2 if steps[0] == "engines" else 1])


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {CORES} cores"


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def publish(page: str, name: str, text: str) -> None:
    """Prints the text, and puts it between <!-- NAME --> and <!-- /NAME --> in a page of the repository."""
    print(text)
    path = ROOT / page
    before, rest = path.read_text().split(f"<!-- {name} -->")
    after = rest.split(f"<!-- /{name} -->")[1]
    path.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}")
