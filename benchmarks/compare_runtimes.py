"""Times the host build against ONNX Runtime, after checking its outputs, and prints a Markdown table.

usage: compare_runtimes.py [--threads N] MODEL...
A MODEL is a test case's folder, or an .onnx file. A file takes the inputs in MODEL.npz, or else seeded ones.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

import onnx

EDGEINFER = Path(__file__).resolve().parent.parent / "build/host/edgeinfer"
ROUNDS = 5
SECONDS_PER_ROUND = 0.1
# As shares of an output's largest value.
FLOAT_TOLERANCE = 1e-3
QUANTIZED_TOLERANCE = 0.15

Arrays = dict[str, np.ndarray]


def read_inputs(path: Path, session: onnxruntime.InferenceSession) -> Arrays:
    if path.is_dir():
        tensors = map(onnx.load_tensor, sorted(path.glob("test_data_set_0/input_*.pb")))
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    if (stored := path.with_name(path.name + ".npz")).exists():
        return dict(np.load(stored))
    generator = np.random.default_rng(0)
    return {value.name: generator.standard_normal(value.shape, np.float32) for value in session.get_inputs()}


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    if got.shape != want.shape or want.dtype.kind != "f" or want.size == 0:
        return 0 if np.array_equal(got, want) else np.inf
    return float(np.abs(got.astype(float) - want).max() / max(np.abs(want.astype(float)).max(), 1e-9))


def milliseconds(session: onnxruntime.InferenceSession, inputs: Arrays) -> float:
    start = time.perf_counter()
    session.run(None, inputs)
    return 1000 * (time.perf_counter() - start)


def compare(path: Path, threads: int, scratch: Path) -> str:
    model = path / "model.onnx" if path.is_dir() else path
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Without this its int8 kernels saturate on AVX2, and its answers are wrong.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(str(model), options)
    inputs = read_inputs(path, session)
    np.savez(scratch / "inputs.npz", allow_pickle=False, **inputs)

    def edgeinfer(command: str, *flags: str) -> str:
        words = [str(EDGEINFER), command, str(model), str(scratch / "inputs.npz"), "--threads", str(threads), *flags]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    edgeinfer("run", "-o", str(scratch / "outputs.npz"))
    error = max(map(relative_error, np.load(scratch / "outputs.npz").values(), session.run(None, inputs)))
    quantized = any("QuantizeLinear" in node.op_type for node in onnx.load(model, load_external_data=False).graph.node)
    if not error <= (QUANTIZED_TOLERANCE if quantized else FLOAT_TOLERANCE):
        raise SystemExit(f"{model}: the outputs differ by {error:.2g} of the largest value")

    # The two take turns, so that a busy spell hits both.
    runs = max(3, round(1000 * SECONDS_PER_ROUND / milliseconds(session, inputs)))
    theirs = ours = np.inf
    for _ in range(ROUNDS):
        theirs = min(theirs, *(milliseconds(session, inputs) for _ in range(runs)))
        ours = min(ours, json.loads(edgeinfer("bench", "--json", "--warmup", "1", "--runs", str(runs)))["min_ms"])
    return f"| {path.stem} | {theirs:.3f} | {ours:.3f} | {ours / theirs:.2f} | {error:.0e} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    print("| Model | ONNX Runtime, ms | edgeinfer, ms | Ratio | Error |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.models:
            if path.is_file() or (path / "model.onnx").exists():
                print(compare(path, arguments.threads, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
