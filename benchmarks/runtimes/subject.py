"""A model under test: a folder with the model in each peer's format, its inputs and its right answer.

prepare.py makes such folders. This file also runs on a board, so it needs only NumPy.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peers
from processes import Failure, output_of

# As shares of an output's largest value.
FLOAT_TOLERANCE = 1e-3
NOISY_TOLERANCE = 0.15  # For int8 and float16 arithmetic, whose rounding random weights amplify.


def peer_report(printed: str) -> dict[str, Any]:
    """What peers.py printed, among the messages of the peer itself."""
    return json.loads(next(line for line in printed.splitlines() if line.startswith('{"')))


class Subject:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model, self.inputs_file, self.answer_file = (
            folder / n for n in ("model.onnx", "inputs.npz", "answer.npz")
        )
        facts = json.loads((folder / "facts.json").read_text())
        self.name: str = facts["name"]
        self.quantized: bool = facts["quantized"]
        self.simple: bool = facts["simple"]  # It has one float input, of a fixed shape.
        self.peers: list[str] = facts["peers"]  # Those that have it in their format.

    def require_right(self, runtime: str, error: float, half: bool = False) -> float:
        if not error <= (NOISY_TOLERANCE if half or self.quantized else FLOAT_TOLERANCE):
            raise Failure(f"{self.name}: the outputs of {runtime} are off by {error:.2g} of the largest")
        return error

    def check(self, program: Sequence[object], *flags: object) -> float:
        """Runs edgeinfer once, and returns its error if that is small enough."""
        with tempfile.TemporaryDirectory() as scratch:
            results = Path(scratch, "outputs.npz")
            output_of([*program, "run", self.model, self.inputs_file, "-o", results, *flags])
            error = peers.error_of(np.load(results).values(), dict(np.load(self.answer_file)))
        return self.require_right("edgeinfer", error, "fp16" in flags)

    def time_peer(self, peer: str, threads: int, seconds: float) -> float:
        """Its least milliseconds, if its outputs are right."""
        flags = ["--threads", threads, "--seconds", seconds]
        # NumPy's own threads would spin beside the peer's.
        done = output_of([sys.executable, peers.__file__, peer, self.folder, *flags], OPENBLAS_NUM_THREADS="1")
        report = peer_report(done.stdout)
        self.require_right(peer, report["error"])
        return report["ms"]

    def time_ours(self, program: Sequence[object], threads: int, runs: int) -> float:
        flags = ["--threads", threads, "--json", "--warmup", 1, "--runs", runs]
        return json.loads(output_of([*program, "bench", self.model, self.inputs_file, *flags]).stdout)["min_ms"]
