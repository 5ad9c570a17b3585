import argparse
import os
import re
import signal
import sys
import traceback
from pathlib import Path

from . import children
from .night import Night, Options
from .reports import failing
from .results import Fuzzing
from .state import CannotRun, State

EXIT_CODES = {"passed": 0, "failed": 1, "incomplete": 4}


def duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not match or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time like 90s, 20m or 6h")
    return float(match[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[match[2]]


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shard like 1/4, counted from 1")
    return int(match[1]), int(match[2])


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def parse_arguments() -> tuple[Path, Options]:
    parser = argparse.ArgumentParser("fuzz/nightly", epilog="Exit: 0 passed, 1 findings, 2 usage, 4 incomplete.")
    add = parser.add_argument
    add("--time", dest="seconds", type=duration, required=True, metavar="TIME", help="such as 90s, 20m or 6h")
    add("--state", type=Path, required=True, metavar="DIR", help="keeps the corpus, findings and reports")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    add("--shard", type=shard, default=(1, 1), metavar="I/N", help="take every Nth target, from the Ith")
    add("--targets", type=lambda text: text.split(","), metavar="A,B", help="default: all but the canaries")
    add("--input-timeout", type=positive, default=10, metavar="SECONDS", help="for one input; default 10")
    add("--seed", type=positive, help="default: a fresh one")
    add("--build", type=Path, metavar="DIR", help="use this build of the fuzz preset for everything, as it is")
    add("--export", type=Path, metavar="DIR", help="add the inputs that reach new code to a corpus, like corpus/fuzz")
    arguments = vars(parser.parse_args())
    return arguments.pop("state"), Options(**arguments)


def main() -> int:
    folder, options = parse_arguments()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Where it is ignored, every child seems to have exited with 0.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: children.stop_all())

    fuzzing = Fuzzing(shard="{}/{}".format(*options.shard))
    try:
        night = Night(State(folder), options, fuzzing)
        night.report()  # From here on, a killed run reads as incomplete.
        try:
            night.run()
        except (CannotRun, OSError) as error:
            fuzzing.problems.append(str(error))
        except Exception as error:  # Python's own exit code would say "findings".
            traceback.print_exc()
            fuzzing.problems.append(f"the run itself failed: {error!r}")
        fuzzing.is_over = True
        summary = night.report()
    except (CannotRun, OSError, ValueError) as error:
        print(f"nightly: {error}", file=sys.stderr)
        return EXIT_CODES["incomplete"]

    for finding in failing(summary):
        print(f"{finding['target']}: {finding['cause']}\n  {finding['replay']}")
    for problem in summary["problems"]:
        print(f"problem: {problem}")
    print(f"{summary['verdict']}: see {night.state.folder / 'report.html'}")
    return EXIT_CODES[summary["verdict"]]


sys.exit(main())
