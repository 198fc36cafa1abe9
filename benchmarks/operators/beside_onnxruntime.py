"""Times single operators beside ONNX Runtime, on one thread, after checking that both give the same outputs.

usage: beside_onnxruntime.py [PATTERN]   (after scripts/build.sh host libraries; needs onnx and onnxruntime)

PATTERN is a regular expression that picks cases by name. The runtimes take turns, and the least processor time counts.
Inputs and outputs stay in each runtime's own memory, as inside a model, and the time of an empty call is taken off.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnxruntime
from cases import Case, Operand, all_cases, case, reals

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build/host/python"))
import edgeinfer  # noqa: E402

ROUNDS = 5
SECONDS_PER_ROUND = 0.004
MOST_RATIO = 1.5
MOST_MEAN_RATIO = 1.0
TOLERANCE = 1e-3  # As a share of an output's largest value.

Feed = dict[str, np.ndarray]


def build(one: Case) -> tuple[bytes, Feed]:
    random = np.random.default_rng(0)
    names = [f"x{i}" if operand else "" for i, operand in enumerate(one.operands)]
    outputs = [f"y{i}" for i in range(one.outputs)]
    graph = onnx.helper.make_graph([onnx.helper.make_node(one.op, names, outputs, **one.attributes)], "case", [], [])
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    feed = {}
    for name, operand in zip(names, one.operands, strict=True):
        if operand is None:
            continue
        array = np.array(operand.make(random), order="C")
        if operand.is_constant:
            graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        else:
            feed[name] = array
            element_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(onnx.helper.make_tensor_value_info(name, element_type, array.shape))
    model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", one.opset)])
    return model.SerializeToString(), feed


def bound(runtime: ModuleType, model: bytes, values: dict[str, Any], exact: bool = False) -> tuple[Any, Any]:
    """A session and its binding, after one run."""
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    if exact:
        options.add_session_config_entry("session.x64quantprecision", "1")
    session = runtime.InferenceSession(model, options)
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    for port in session.get_outputs():
        binding.bind_output(port.name)
    session.run_with_iobinding(binding)
    return session, binding


def prepare(
    runtime: ModuleType, model: bytes, feed: Feed, exact: bool = False
) -> tuple[Callable[..., None], list[np.ndarray]]:
    """A call that runs the model, and its outputs."""

    def owned(array: np.ndarray) -> Any:
        identity, _ = build(case("Identity", Operand("", lambda _: array)))
        copies.append(bound(runtime, identity, {"x0": runtime.OrtValue.ortvalue_from_numpy(array)}))
        return copies[-1][1].get_outputs()[0]

    copies: list[tuple[Any, Any]] = []  # ONNX Runtime's values must not outlive their sessions.
    session, binding = bound(runtime, model, {name: owned(array) for name, array in feed.items()}, exact)
    return lambda _=copies: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu()


def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return False
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, rtol=0, atol=TOLERANCE * float(np.abs(theirs).max()))
    # An 8-bit result is rounded from a real one.
    return np.allclose(ours, theirs, rtol=0, atol=1 if ours.dtype == np.uint8 else 0)


def least_seconds(call: Callable[[], None]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_PER_ROUND:
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return min(times)


def measure(one: Case) -> tuple[np.ndarray, bool]:
    """Our seconds and ONNX Runtime's, and whether the outputs agree."""
    model, feed = build(one)
    our_call, ours = prepare(edgeinfer, model, feed)
    # Without VNNI, ONNX Runtime's 8-bit products saturate unless it is told otherwise.
    for exact in (False, True):
        their_call, theirs = prepare(onnxruntime, model, feed, exact)
        if same := all(map(agree, ours, theirs)):
            break
    rounds = [[least_seconds(call) for call in (our_call, their_call)] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0), same


def main() -> int:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    onnxruntime.set_default_logger_severity(3)
    empty_call, _ = measure(case("Relu", reals(1)))
    print("| Ratio | edgeinfer (µs) | ONNX Runtime (µs) | Case |\n|--:|--:|--:|---|")
    ratios, wrong = [], 0
    for one in all_cases():
        if not re.search(pattern, one.name):
            continue
        seconds, same = measure(one)
        ours, theirs = np.maximum(1e6 * (seconds - empty_call), 1)
        ratios.append(ours / theirs)
        wrong += not same
        print(f"| {ratios[-1]:.2f} | {ours:.0f} | {theirs:.0f} | {one.name}{'' if same else ' (WRONG)'} |", flush=True)
    mean, slow = statistics.geometric_mean(ratios), sum(ratio > MOST_RATIO for ratio in ratios)
    print(f"\n{len(ratios)} cases beside ONNX Runtime {onnxruntime.__version__}: geometric mean {mean:.2f}, ", end="")
    print(f"largest {max(ratios):.2f}, {slow} above {MOST_RATIO}, {wrong} with other outputs")
    return int(wrong > 0 or slow > 0 or mean > MOST_MEAN_RATIO)


if __name__ == "__main__":
    sys.exit(main())
