"""A model under test: its inputs, its right answer, and the check of every runtime against that."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

import onnx

ROOT = Path(__file__).resolve().parents[2]
HOST_PROGRAM = [str(ROOT / "build/host/edgeinfer")]
# As shares of an output's largest value.
FLOAT_TOLERANCE = 1e-3
NOISY_TOLERANCE = 0.15  # For int8 and float16 arithmetic, whose rounding random weights amplify.

Arrays = dict[str, np.ndarray]


def output_of(command: Sequence[object], **options: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)  # type: ignore[call-overload]
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed with status {done.returncode}:\n{done.stderr[-1000:]}")
    return done


def ort_session(model: Path, threads: int = 1, optimized: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without this its int8 kernels saturate on AVX2, and its answers are wrong.
    options.add_session_config_entry("session.x64quantprecision", "1")
    # Or its idle workers would take a core from the runtime whose turn is next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(model), options)


def read_inputs(path: Path, session: onnxruntime.InferenceSession, shape: Sequence[int] | None) -> Arrays:
    if path.is_dir():
        tensors = map(onnx.load_tensor, sorted(path.glob("test_data_set_0/input_*.pb")))
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    if (stored := path.with_name(path.name + ".npz")).exists():
        return dict(np.load(stored))
    generator = np.random.default_rng(0)
    return {value.name: generator.standard_normal(shape or value.shape, np.float32) for value in session.get_inputs()}


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    if got.shape != want.shape or want.dtype.kind != "f" or want.size == 0:
        return 0 if np.array_equal(got, want) else np.inf
    return float(np.abs(got.astype(float) - want).max() / max(np.abs(want.astype(float)).max(), 1e-9))


class Subject:
    """A test case's folder, or an .onnx file with inputs from MODEL.npz, or else seeded ones."""

    def __init__(self, path: Path, scratch: Path, shape: Sequence[int] | None = None) -> None:
        self.name = path.stem
        self.model = path / "model.onnx" if path.is_dir() else path
        judge = ort_session(self.model, optimized=False)
        self.inputs = read_inputs(path, judge, shape)
        self.answer = judge.run(None, self.inputs)
        self.folder = scratch / f"{self.name}{shape or ''}".replace(" ", "")
        self.folder.mkdir(exist_ok=True)
        self.inputs_file = self.folder / "inputs.npz"
        np.savez(self.inputs_file, allow_pickle=False, **self.inputs)
        nodes = onnx.load(self.model, load_external_data=False).graph.node
        self.quantized = any("QuantizeLinear" in node.op_type for node in nodes)
        self.tolerance = NOISY_TOLERANCE if self.quantized else FLOAT_TOLERANCE
        # All that ort_run.c can feed.
        self.has_one_fixed_input = path.is_file() and [value.type for value in judge.get_inputs()] == ["tensor(float)"]

    def error_of(self, outputs: Iterable[np.ndarray]) -> float:
        return max(relative_error(got, want) for got, want in zip(outputs, self.answer, strict=True))

    def check(self, program: Sequence[str], *flags: object) -> float:
        """Runs edgeinfer once, and stops the benchmark unless it is right."""
        results = self.folder / "outputs.npz"
        output_of([*program, "run", self.model, self.inputs_file, "-o", results, *flags])
        error = self.error_of(np.load(results).values())
        if not error <= (NOISY_TOLERANCE if "fp16" in flags else self.tolerance):
            raise SystemExit(f"{self.model}: the outputs of {program} {flags} are off by {error:.2g} of the largest")
        return error
