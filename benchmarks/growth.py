"""How time and memory grow with the size of a graph, and with the number of runs.

usage: growth.py graphs [KIND...]   10,000 against 100,000 nodes; fails above 15 times the time or memory
       growth.py runs               100,000 runs, each with a new shape; fails unless memory stays flat

It needs the packages of tests/requirements.txt, and `scripts/build.sh host edgeinfer libraries`.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from growth_models import GRAPHS, write_changing_model, write_graph

ROOT = Path(__file__).resolve().parent.parent
SIZES = (10_000, 100_000)
MOST_GROWTH = 15
RUNS = 100_000
MOST_DRIFT = 1.05


def cost_of(command: list[str | Path], repeats: int) -> tuple[float, int]:
    """The least processor time in seconds, and the peak resident memory in bytes."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            errors.seek(0)
            if status != 0:
                sys.exit(f"{' '.join(map(str, command))} failed: {errors.read().decode()[-1000:]}")
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
    return min(costs)


def measure_graphs(program: Path, kinds: list[str], repeats: int, folder: Path) -> bool:
    print("| Graph | Command | 10,000 nodes | 100,000 nodes | Time | Memory |\n|---|---|--:|--:|--:|--:|")
    proportional = True
    for kind in kinds:
        models = [folder / f"{size}.onnx" for size in SIZES]
        for model, size in zip(models, SIZES, strict=True):
            # In a process of its own, as a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write_graph, args=(kind, size, model))
            writer.start()
            writer.join()
        commands: dict[str, list[str | Path]] = {
            "optimize": ["-o", folder / "saved.onnx", "--no-verify"],
            "run": ["--threads", "1"],
        }
        for name, flags in commands.items():
            small, large = (cost_of([program, name, model, *flags], repeats) for model in models)
            time_growth, memory_growth = large[0] / small[0], large[1] / small[1]
            costs = " | ".join(f"{seconds:.2f} s, {peak / 1e6:.0f} MB" for seconds, peak in (small, large))
            print(f"| {kind} | {name} | {costs} | {time_growth:.1f} | {memory_growth:.1f} |", flush=True)
            proportional &= max(time_growth, memory_growth) <= MOST_GROWTH
    return proportional


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def measure_runs(folder: Path) -> bool:
    sys.path.insert(0, str(ROOT / "build/host/python"))
    import numpy as np

    import edgeinfer

    write_changing_model(folder / "changing.onnx")
    options = edgeinfer.SessionOptions()
    options.intra_op_num_threads = 1
    session = edgeinfer.InferenceSession(folder / "changing.onnx", options)
    random = np.random.default_rng(0)
    values = random.standard_normal(2000, np.float32)
    print("| Runs | Resident memory |\n|--:|--:|")
    samples = []
    # No two runs have the same three sizes.
    for done, n in enumerate(random.permutation(RUNS), 1):
        height, width, length = 2 + n % 20, 2 + n // 20 % 20, 1 + n // 400
        session.run(None, {"x": values[: 3 * height * width].reshape(1, 3, height, width), "list": values[:length]})
        if done % (RUNS // 10) == 0:
            samples.append(resident_bytes())
            print(f"| {done:,} | {samples[-1] / 1e6:.1f} MB |", flush=True)
    return max(samples) <= MOST_DRIFT * samples[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["graphs", "runs"])
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(GRAPHS)}; all by default")
    parser.add_argument("--program", type=Path, default=ROOT / "build/host/edgeinfer")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(GRAPHS):
        parser.error(f"there is no graph {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "runs":
            return 0 if measure_runs(Path(folder)) else 1
        return 0 if measure_graphs(options.program, options.kinds or list(GRAPHS), options.repeats, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
