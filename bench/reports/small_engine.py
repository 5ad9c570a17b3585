"""An engine that chooses its own settings, with a report's mistake: small_engine.py MISTAKE MODEL"""

import ctypes
import sys
from pathlib import Path

MIB = 2**20
cuda = ctypes.CDLL(None)  # A rehearsal has loaded the runtime already.


def memory() -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    cuda.cudaMemGetInfo(ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def allocate(size: int) -> ctypes.c_void_p:
    pointer = ctypes.c_void_p()
    if cuda.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(size)) != 0:
        sys.exit("out of memory")
    return pointer


def main(mistake: str, model: Path) -> None:
    """It loads the weights, measures a step, and gives the cache what is left."""
    weights = sum(part.stat().st_size for part in model.parent.iterdir())
    step = 256 * MIB
    free, total = memory()
    room = total - 256 * MIB if mistake == "small_reserve" else free
    if weights + step + 64 * MIB > room and mistake != "loads_anyway":
        sys.exit(3)
    allocate(weights)
    measured = step // 4 if mistake == "short_profile" else step
    cuda.cudaFree(allocate(measured))
    allocate(max(room - weights - measured - 32 * MIB, MIB))
    allocate(step)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
