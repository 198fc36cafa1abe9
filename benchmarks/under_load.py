"""The default threads against one thread, on an idle machine and beside one busy process per core.

usage: under_load.py [MODEL.onnx|CASE_FOLDER...]   (after scripts/build.sh host)

Without arguments it takes the bundled example, and the published models of $EDGEINFER_SHARED if that is set.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("EDGEINFER_PROGRAM", str(ROOT / "build/host/edgeinfer"))
PUBLISHED = ["silero_vad", "ultraface_rfb320_qdq", "squeezenet_fp16", "prisma_portrait"]
ROUNDS = 9
SECONDS_PER_TURN = 0.3  # Many of the scheduler's time slices.
MOST_RATIO_UNDER_LOAD = 1.5


def bench(subject: Path, runs: int, *flags: str) -> dict[str, float]:
    inputs = sorted(subject.glob("test_data_set_0/input_*.pb")) if subject.is_dir() else []
    model = subject / "model.onnx" if subject.is_dir() else subject
    command = [PROGRAM, "bench", *map(str, [model, *inputs]), "--json", "--warmup=1", f"--runs={runs}", *flags]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def mean_milliseconds(subject: Path, runs: int, *flags: str) -> float:
    """By the clock, since a median would hide rare stalls."""
    start = time.perf_counter()
    report = bench(subject, runs, *flags)
    return (1000 * (time.perf_counter() - start) - report["load_ms"]) / (runs + 1)


def one_and_default(subject: Path, runs: int) -> tuple[float, float]:
    turns = [(mean_milliseconds(subject, runs, "--threads=1"), mean_milliseconds(subject, runs)) for _ in range(ROUNDS)]
    one, default = map(statistics.fmean, zip(*turns, strict=True))
    return one, default


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def usual_subjects() -> list[Path]:
    shared = os.environ.get("EDGEINFER_SHARED")
    published = [Path(shared, "models", name) for name in PUBLISHED] if shared else []
    return [ROOT / "examples/fashion/model.onnx", *published]


def main() -> int:
    print("| Model | Idle, 1 thread (ms) | Idle, default | Ratio | Busy, 1 thread | Busy, default | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    worst = 0.0
    for subject in [Path(word) for word in sys.argv[1:]] or usual_subjects():
        runs = max(5, round(1000 * SECONDS_PER_TURN / bench(subject, 5, "--threads=1")["min_ms"]))
        idle = one_and_default(subject, runs)
        with busy_cores():
            busy = one_and_default(subject, runs)
        cells = [f"{one:.3g} | {default:.3g} | **{default / one:.2f}**" for one, default in (idle, busy)]
        name = subject.parent.name if subject.name == "model.onnx" else subject.stem
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        worst = max(worst, busy[1] / busy[0])
    print(f"\nThe worst ratio under load is {worst:.2f}; the limit is {MOST_RATIO_UNDER_LOAD}.")
    return 0 if worst <= MOST_RATIO_UNDER_LOAD else 1


if __name__ == "__main__":
    sys.exit(main())
