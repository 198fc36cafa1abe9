"""Real time and memory, on the host or on a board. The runtimes take turns, so that a busy spell hits all.

Each turn is a process of its own, so no runtime's threads or memory get in another's way. The best time counts.
"""

import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from processes import Failure, output_of
from subject import Subject

OURS = "edgeinfer"
ROUNDS = 5
SECONDS_PER_TURN = 0.15
FEWEST_RUNS = 3


def time_inference(
    subject: Subject, program: Sequence[object], peers: Iterable[str], threads: int, rounds: int = ROUNDS
) -> dict[str, float]:
    """Milliseconds by runtime. A peer that fails or is wrong is left out; edgeinfer may do neither."""
    subject.check(program, "--threads", threads)
    best = {peer: np.inf for peer in peers if peer in subject.peers}
    ours = subject.time_ours(program, threads, 1)
    runs, ours = max(FEWEST_RUNS, round(1000 * SECONDS_PER_TURN / max(ours, 1e-3))), np.inf
    for _ in range(rounds):
        for peer in list(best):
            try:
                best[peer] = min(best[peer], subject.time_peer(peer, threads, SECONDS_PER_TURN))
            except Failure as failure:
                print(failure, file=sys.stderr)
                del best[peer]
        ours = min(ours, subject.time_ours(program, threads, runs))
    return {**best, OURS: ours}


def milliseconds(command: Sequence[object]) -> float:
    start = time.perf_counter()
    output_of(command)
    return 1000 * (time.perf_counter() - start)


def time_processes(commands: Sequence[Sequence[object]]) -> list[tuple[float, float]]:
    """For each, the milliseconds from start to exit, and the peak megabytes."""
    rounds = [[milliseconds(command) for command in commands] for _ in range(ROUNDS)]
    # A child of this process would start out with its peak.
    peaks = [int(output_of(["/usr/bin/time", "-f", "%M", *command]).stderr.split()[-1]) for command in commands]
    return [(min(times), peak * 1024 / 1e6) for times, peak in zip(zip(*rounds, strict=True), peaks, strict=True)]


def time_first_result(subject: Subject, program: Path, work: Path) -> list[tuple[float, float]]:
    """Of ONNX Runtime through its C API, edgeinfer, and edgeinfer with --low-memory."""
    library = next(Path(str(distribution("onnxruntime").locate_file("onnxruntime/capi"))).glob("libonnxruntime.so*"))
    subject.check([program], "--low-memory")
    with tempfile.TemporaryDirectory() as scratch:
        (x,) = np.load(subject.inputs_file).values()
        x.tofile(f"{scratch}/input")
        theirs = [work / "ort_run-host", library, subject.model, 1, f"{scratch}/input", f"{scratch}/output"]
        ours = [program, "run", subject.model, subject.inputs_file, "--threads", 1]
        return time_processes([theirs, ours, [*ours, "--low-memory"]])


def time_sizes(subjects: Sequence[Subject], program: Path) -> list[float]:
    """Milliseconds on one thread."""
    for subject in subjects:
        subject.check([program])
    rounds = [[subject.time_ours([program], 1, FEWEST_RUNS) for subject in subjects] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]
