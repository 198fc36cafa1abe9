"""Runs edgeinfer and the peers' ARM builds under qemu-user, checks their outputs, and keeps the figures.

A 64-bit board gets the four-thread estimate of arm_cycles.py. There is no model of a 32-bit core, so the Pi 2 gets a
cost: instructions and cache misses, counted on one thread.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import arm_cycles
import cache
import cortex_a53
import numpy as np
import peers
from processes import output_of
from subject import Subject, peer_report

EMULATE = Path(__file__).resolve().parents[2] / "scripts/emulate.sh"
THREADS = 4
PI2_CACHE_KIB = 512
COST_PER_MILLION_INSTRUCTIONS, COST_PER_MISSED_MB = 0.175, 0.25
TRIPLETS = {"aarch64": "aarch64-linux-gnu", "armv7": "arm-linux-gnueabihf"}


class Figure(NamedTuple):
    score: float  # Estimated milliseconds, or the cost.
    million_steps: float  # Cycles, or instructions.
    missed_mb: float
    busy_cores: float
    error: float


def libraries(root: Path, target: str) -> tuple[Path, str]:
    """The loader of a Debian tree, and its search path."""
    folder = root / "usr/lib" / TRIPLETS[target]
    folders = [root / "lib" / TRIPLETS[target], folder, folder / "blas", folder / "lapack"]
    folders += [Path("/usr", TRIPLETS[target], "lib"), Path("/usr/lib", TRIPLETS[target])]  # The compiler's libstdc++.
    loader = next(path for place in folders for path in place.glob("ld-linux-*"))
    return loader, ":".join(map(str, folders))


def dynamic(root: Path, target: str) -> list[object]:
    """The start of a command for a program that needs the libraries of a Debian tree."""
    loader, path = libraries(root, target)
    return [loader, "--library-path", path]


def count(command: Sequence[object], work: Path) -> tuple[list[np.ndarray], str]:
    """On a Pi 2: the instructions and misses so far at each marker and at exit, and what the program printed."""
    done = output_of([EMULATE, "pi2", *command], QEMU_PLUGIN=f"{work}/guest_cost.so,cache={PI2_CACHE_KIB}")
    totals = re.findall(r"guest_cost instructions=(\d+) misses=(\d+)", done.stderr)
    return [np.array(total, np.int64) for total in totals], done.stdout


def cost(counts: np.ndarray, error: float) -> Figure:
    millions, missed_mb = counts[0] / 1e6, counts[1] * 64 / 1e6
    return Figure(
        COST_PER_MILLION_INSTRUCTIONS * millions + COST_PER_MISSED_MB * missed_mb, millions, missed_mb, 1, error
    )


def estimate(
    board: str, command: Sequence[object], marker: int, work: Path, loader: Path | None = None
) -> tuple[arm_cycles.Estimate, str]:
    span, printed = arm_cycles.record(arm_cycles.BOARDS[board], command, marker, work / "guest_trace.so", loader)
    return arm_cycles.estimate(arm_cycles.BOARDS[board], span, work / "llvm/bin"), printed


def measure_ours(board: str, program: Path, subject: Subject, half: bool, work: Path) -> Figure:
    flags = ["--threads", 1 if board == "pi2" else THREADS, *(["--precision", "fp16"] if half else [])]
    error = subject.check([EMULATE, board, program], *flags)
    bench = [program, "bench", subject.model, subject.inputs_file, *flags, "--warmup", 0, "--runs"]
    if board == "pi2":
        one, two = (count([*bench, runs], work)[0][-1] for runs in (1, 2))
        return cost(two - one, error)
    return Figure(*estimate(board, [*bench, 2], arm_cycles.CLOCK_GETTIME, work)[0], error)


def measure_wheel(board: str, wheel: Path, peer: str, subject: Subject, half: bool, work: Path) -> Figure:
    target = target_of(board)
    root = (work / f"python-{target}").resolve()
    start = ["-E", f"PYTHONPATH={wheel}", "-E", "PYTHONHASHSEED=0"]
    script = [root / "usr/bin/python3", "-s", peers.__file__, peer, subject.folder, *(["--half"] if half else [])]
    if board == "pi2":
        totals, printed = count([*start, *dynamic(root, target), *script], work)
        return cost(totals[3] - totals[2], peer_report(printed)["error"])
    # Starting the loader by name would garble qemu's /proc/self/auxv, from which ncnn learns the core's features.
    loader, path = libraries(root, target)
    start += ["-E", f"LD_LIBRARY_PATH={path}", "-E", f"LD_PRELOAD={work}/four_cores.so"]
    figures, printed = estimate(board, [*start, *script, "--threads", THREADS], arm_cycles.GETPPID, work, loader)
    return Figure(*figures, peer_report(printed)["error"])


def measure_debian_ort(library: Path, subject: Subject, work: Path) -> Figure:
    """ONNX Runtime has no 32-bit wheel."""
    (x,), (name, want) = np.load(subject.inputs_file).values(), next(iter(np.load(subject.answer_file).items()))
    with tempfile.TemporaryDirectory() as scratch:
        given, taken = Path(scratch, "input"), Path(scratch, "output")
        x.tofile(given)
        words = [work / "ort_run-armv7", library, subject.model, 2, given, taken]
        totals, _ = count([*dynamic(work / "armhf", "armv7"), *words], work)
        error = peers.error_of([np.fromfile(taken, np.float32).reshape(want.shape)], {name: want})
    return cost(totals[1] - totals[0], error)


def target_of(board: str) -> str:
    return "armv7" if board == "pi2" else "aarch64"


def method(board: str, work: Path) -> list[object]:
    """What every figure of a board depends on."""
    if board == "pi2":
        return [work / "guest_cost.so", count, cost, PI2_CACHE_KIB, COST_PER_MILLION_INSTRUCTIONS, COST_PER_MISSED_MB]
    llvm = output_of([work / "llvm/bin/llvm-mca", "--version"]).stdout.partition("Host CPU")[0]
    return [work / "guest_trace.so", arm_cycles, cortex_a53, estimate, THREADS, llvm]


class Bench:
    """One emulated board."""

    def __init__(self, board: str, work: Path, versions: dict[str, str]) -> None:
        self.board, self.work = board, work
        self.method = cache.key(*method(board, work))
        wheels = {peer: work / f"{target_of(board)}-{peer}-{versions[peer]}" for peer in peers.PEERS}
        self.wheels = {peer: folder for peer, folder in wheels.items() if folder.exists()}
        self.peers = [peer for peer in peers.PEERS if peer in self.wheels or peer == "onnxruntime"]

    def place(self, runtime: str, subject: Subject, *parts: object) -> Path:
        key = cache.key(self.method, subject.inputs_file, subject.answer_file, *parts)
        return self.work / "figures" / f"{self.board}-{runtime}-{subject.name}-{key}.json"

    def ours(self, program: Path, subject: Subject, half: bool) -> Figure:
        place = self.place("edgeinfer", subject, program, subject.model, half, measure_ours)
        return Figure(*cache.kept(place, lambda: measure_ours(self.board, program, subject, half, self.work)))

    def peer(self, peer: str, subject: Subject, half: bool) -> Figure:
        model = subject.folder / peers.PEERS[peer].file
        if wheel := self.wheels.get(peer):
            contents = next(wheel.glob("*.dist-info/RECORD")).read_text()  # It lists the hash of each of its files.
            code = [peers.PEERS[peer].load, peers.run_between_markers, measure_wheel, self.work / "four_cores.so"]
            place = self.place(peer, subject, contents, model, half, *code)
            kept = cache.kept(place, lambda: measure_wheel(self.board, wheel, peer, subject, half, self.work))
        else:
            library = next((self.work / "armhf/usr/lib" / TRIPLETS["armv7"]).glob("libonnxruntime.so.*"))
            place = self.place(peer, subject, library, model, self.work / "ort_run-armv7", measure_debian_ort)
            kept = cache.kept(place, lambda: measure_debian_ort(library, subject, self.work))
        figure = Figure(*kept)
        subject.require_right(peer, figure.error, half)
        return figure
