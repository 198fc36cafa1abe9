"""Times a training step beside PyTorch, and prints the table of docs/training.md.

usage: PYTHONPATH=build/host/python python benchmarks/training/beside_pytorch.py [WORKLOAD ...] [--threads N]
Needs torch, torchvision and onnx, on Linux.

A step is forward, cross entropy, backward and AdamW. Each measurement has a process of its own, and the two take turns.
On one thread a time is the least processor time of the repeats, and on more the least wall time. Memory is the peak of
the process, less what it held after its imports.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

NAMES = ["digits", "mobilenet_full", "mobilenet_last", "encoder"]
LEAST_SECONDS, LEAST_STEPS = 1.0, 3


def resident_mb(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def torch_step(name: str, folder: Path, threads: int) -> tuple[Callable[[], float], float]:
    import torch
    from workloads import WORKLOADS

    imported = resident_mb("VmRSS")
    torch.set_num_threads(threads)
    net = WORKLOADS[name].net()
    x, target = (torch.from_numpy(array) for array in np.load(folder / "batch.npz").values())
    optimizer = torch.optim.AdamW([parameter for parameter in net.parameters() if parameter.requires_grad])

    def step() -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(net(x), target)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step, imported


def edgeinfer_step(_: str, folder: Path, threads: int) -> tuple[Callable[[], float], float]:
    import edgeinfer

    imported = resident_mb("VmRSS")
    settings = json.loads((folder / "settings.json").read_text())
    trainer = edgeinfer.Trainer(folder / "model.onnx", threads=threads, **settings)
    x, target = np.load(folder / "batch.npz").values()
    return lambda: trainer.step({"x": x}, target), imported


def measure(job: str, name: str, folder: Path, threads: int) -> dict[str, float]:
    if job == "export":
        from workloads import WORKLOADS

        WORKLOADS[name].save(folder)
        return {}
    step, imported = (torch_step if job == "torch" else edgeinfer_step)(name, folder, threads)
    clock = time.process_time if threads == 1 else time.perf_counter
    first_loss = step()
    times: list[float] = []
    while len(times) < LEAST_STEPS or sum(times) < LEAST_SECONDS:
        start = clock()
        step()
        times.append(clock() - start)
    return {"loss": first_loss, "ms": 1000 * min(times), "mb": resident_mb("VmHWM") - imported}


def in_child(job: str, name: str, folder: Path, threads: int) -> dict[str, float]:
    command = [sys.executable, __file__, name, f"--threads={threads}", f"--keep={folder}", f"--job={job}"]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]))


def compare(name: str, folder: Path, threads: int, rounds: int) -> float:
    if not (folder / "model.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        in_child("export", name, folder, 1)
    runs = [[in_child(job, name, folder, threads) for job in ("torch", "edgeinfer")] for _ in range(rounds)]
    theirs, ours = (min(side, key=lambda run: run["ms"]) for side in zip(*runs, strict=True))
    if not math.isclose(ours["loss"], theirs["loss"], rel_tol=1e-3):
        raise SystemExit(f"{name}: the first loss is {ours['loss']}, but PyTorch's is {theirs['loss']}")
    ratio = ours["ms"] / theirs["ms"]
    print(f"| {name} | {theirs['ms']:.1f} | {ours['ms']:.1f} | {ratio:.2f} | {theirs['mb']:.0f} | {ours['mb']:.0f} |")
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(NAMES))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the exported models, which later runs use again")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(NAMES):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    if options.job:
        print(json.dumps(measure(options.job, options.workloads[0], options.keep, options.threads)))
        return
    print("| Workload | PyTorch, ms | edgeinfer, ms | Ratio | PyTorch, MB | edgeinfer, MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        ratios = [compare(name, folder / name, options.threads, options.rounds) for name in options.workloads or NAMES]
    print(f"| Mean | | | {statistics.mean(ratios):.2f} | | |")


if __name__ == "__main__":
    main()
