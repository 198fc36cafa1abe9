"""What one inference costs on a Pi's core, counted under qemu-user: a run of two inferences less a run of one."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from subject import ROOT, Subject, output_of

# The build, and the last-level cache in KiB.
BOARDS = {"pi2": ("armv7", 512), "pi4": ("aarch64", 1024), "pi5": ("aarch64", 2048)}
EMULATE = str(ROOT / "scripts/emulate.sh")


class Count(NamedTuple):
    million_instructions: float
    missed_mb: float

    @property
    def cost(self) -> float:
        return 0.175 * self.million_instructions + 0.25 * self.missed_mb

    def __str__(self) -> str:
        return f"{self.million_instructions:.0f} / {self.missed_mb:.0f} / **{self.cost:.1f}**"


def count(board: str, command: Callable[[int], Sequence[object]], work: Path) -> Count:
    environment = {**os.environ, "QEMU_PLUGIN": f"{work}/guest_cost.so,cache={BOARDS[board][1]}"}

    def totals(runs: int) -> list[int]:
        report = output_of([EMULATE, board, *command(runs)], env=environment).stderr
        return [int(n) for n in re.findall(r"guest_cost instructions=(\d+) misses=(\d+)", report)[0]]

    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(totals, (1, 2))
    return Count((two[0] - one[0]) / 1e6, (two[1] - one[1]) * 64 / 1e6)


def count_ours(subject: Subject, board: str, work: Path, *flags: str) -> tuple[Count, float]:
    """With the error of its outputs on that core."""
    program = str(ROOT / "build" / BOARDS[board][0] / "edgeinfer")
    error = subject.check([EMULATE, board, program], *flags)
    words = [program, "bench", subject.model, subject.inputs_file, "--threads", 1, "--warmup", 0]
    # With --precision, bench also runs once in float32, which the subtraction takes away.
    return count(board, lambda runs: [*words, *flags, "--runs", runs], work), error


def count_ort(subject: Subject, board: str, work: Path) -> Count:
    """This is slow and repeats exactly, so it is kept until the library, the model or the counter changes."""
    target = BOARDS[board][0]
    if target == "armv7":
        folder = work / "armhf/usr/lib/arm-linux-gnueabihf"
        loader = [folder / "ld-linux-armhf.so.3", "--library-path", folder]
        library = next(folder.glob("libonnxruntime.so.*"))
    else:
        folder = next(
            path
            for path in map(Path, ("/usr/aarch64-linux-gnu/lib", "/usr/lib/aarch64-linux-gnu"))
            if (path / "libc.so.6").exists()
        )
        loader = [folder / "ld-linux-aarch64.so.1", "--library-path", folder]
        library = next((work / "aarch64").glob("libonnxruntime.so*"))
    inputs = [library, subject.model, work / f"ort_run-{target}", work / "guest_cost.so"]
    kept = work / "counts" / f"{board}-{hashlib.sha256(b''.join(path.read_bytes() for path in inputs)).hexdigest()}"
    if not kept.exists():
        result = count(board, lambda runs: [*loader, inputs[2], library, subject.model, runs], work)
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(result))
    return Count(*json.loads(kept.read_text()))
