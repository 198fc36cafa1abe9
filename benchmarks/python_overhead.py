"""What a call from Python adds to the run itself, which `edgeinfer bench` times.

usage: python_overhead.py   (after scripts/build.sh host edgeinfer libraries; needs NumPy and onnx)
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import onnx

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "build/host/python"))
import edgeinfer  # noqa: E402

ROUNDS, RUNS = 15, 1000
MOST_MICROSECONDS = 30
TINY_MODELS = {
    "one input, one output": "g (float[1,16] x) => (float[1,16] y) { y = Relu(x) }",
    "three inputs, two outputs": "g (float[1,576] x, float[1,576] state, float rate) => (float[] y, float[] next)"
    "{ next = Add(x, state) y = Mul(next, rate) }",
}


def native_microseconds(model: Path) -> float:
    command = [str(ROOT / "build/host/edgeinfer"), "bench", str(model), "--threads=1", f"--runs={RUNS}", "--json"]
    return 1000 * json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["median_ms"]


def python_microseconds(model: Path) -> float:
    session = edgeinfer.InferenceSession(model, edgeinfer.SessionOptions(intra_op_num_threads=1))
    shapes = {x.name: [n if isinstance(n, int) else 1 for n in x.shape] for x in session.get_inputs()}
    feed: dict[str, object] = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    times = []
    for _ in range(RUNS):
        start = time.perf_counter_ns()
        session.run(None, feed)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def main() -> int:
    print("| Model | Run (µs) | From Python (µs) | Added (µs) |\n|---|---:|---:|---:|")
    added = []
    with tempfile.TemporaryDirectory() as folder:
        models = {name: Path(folder) / f"{name}.onnx" for name in TINY_MODELS}
        for name, text in TINY_MODELS.items():
            onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> {text}'), models[name])
        for name, model in {**models, "examples/fashion": ROOT / "examples/fashion/model.onnx"}.items():
            # Alternating, and the best round of each, so that other work on the machine counts for little.
            rounds = [(native_microseconds(model), python_microseconds(model)) for _ in range(ROUNDS)]
            native, python = map(min, zip(*rounds, strict=True))
            added.append(python - native)
            print(f"| {name} | {native:.1f} | {python:.1f} | {added[-1]:.1f} |")
    return int(max(added) > MOST_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
