"""Times edgeinfer beside the peers on this machine, and prints the tables. scripts/board/compare.sh starts it.

usage: on_board.py SUBJECTS PEER,... PROGRAM...
"""

import sys
from pathlib import Path

import tables
import timing
from processes import Failure
from subject import Subject

ROUNDS = 3


def main(folder: str, installed: str, *program: str) -> None:
    subjects = [Subject(path) for path in sorted(Path(folder).iterdir())]
    for threads, title in ((4, "four threads"), (1, "one thread")):
        scores = {s.name: timing.time_inference(s, program, installed.split(","), threads, ROUNDS) for s in subjects}
        print(f"Measured milliseconds on {title}:\n\n{tables.comparison(scores)}\n", flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Failure as failure:
        sys.exit(str(failure))
