"""The `loadproof` command, which becomes the program itself."""

import os
import sys

from loadproof._program import PROGRAM


def main() -> None:
    os.execv(PROGRAM, ["loadproof", *sys.argv[1:]])


if __name__ == "__main__":
    main()
