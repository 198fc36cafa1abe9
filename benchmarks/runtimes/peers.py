"""Runs one peer on a folder that subject.py has prepared, and prints its error and its least time as JSON.

The same file serves the host, emulation and a real board, so it needs only NumPy and that peer. Each peer computes in
float32 unless --half is given, keeps its buffers between runs, and gets its input in the layout that it likes.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]
# The first runs an inference. The second fetches its outputs, which is not measured.
Runner = tuple[Callable[[], object], Callable[[], list[np.ndarray]]]


class Job(NamedTuple):
    model: Path
    inputs: Arrays
    answer: Arrays
    threads: int
    half: bool


def load_ort(job: Job) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 3
    # Without this its int8 kernels saturate on AVX2, and its answers are wrong.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(str(job.model), options, providers=["CPUExecutionProvider"])
    outputs: list[np.ndarray] = []

    def run() -> None:
        outputs[:] = session.run(list(job.answer), job.inputs)

    return run, lambda: outputs


def load_ncnn(job: Job) -> Runner:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = job.threads
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = job.half
    pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
    net.opt.blob_allocator, net.opt.workspace_allocator = pools
    if net.load_param(str(job.model.with_suffix(".param"))) or net.load_model(str(job.model)):
        raise SystemExit("ncnn cannot load what pnnx made")
    (x,) = job.inputs.values()
    given = ncnn.Mat(x[0]).clone()
    outputs: list[Any] = [pools]  # The net does not keep them alive.

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input("in0", given)
            outputs[1:] = [extractor.extract(f"out{k}")[1] for k in range(len(job.answer))]

    return run, lambda: [np.array(output)[None] for output in outputs[1:]]


def load_mnn(job: Job) -> Runner:
    import _mnncengine as mnn  # The bare binding, since parts of the MNN package send usage logs.

    def tensor(values: np.ndarray) -> Any:
        return mnn.Tensor(values.shape, mnn.Halide_Type_Float, values, mnn.Tensor_DimensionType_Caffe)

    net = mnn.Interpreter(str(job.model))
    session = net.createSession({"numThread": job.threads, "precision": "low" if job.half else "normal"})
    (x,) = job.inputs.values()
    port, given = net.getSessionInput(session), tensor(x)

    def run() -> None:
        port.copyFrom(given)
        net.runSession(session)

    def fetch(name: str) -> np.ndarray:
        taken = tensor(np.zeros_like(job.answer[name]))
        net.getSessionOutput(session, name).copyToHostTensor(taken)
        return np.array(taken.getNumpyData())

    return run, lambda: [fetch(name) for name in job.answer]


def load_litert(job: Job) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(job.model), num_threads=job.threads)  # It hands the graph to XNNPACK.
    interpreter.allocate_tensors()
    (x,) = job.inputs.values()
    interpreter.set_tensor(0, np.ascontiguousarray(x.transpose(0, 2, 3, 1)) if x.ndim == 4 else x)
    return interpreter.invoke, lambda: [interpreter.get_tensor(o["index"]) for o in interpreter.get_output_details()]


class Peer(NamedTuple):
    title: str
    file: str
    load: Callable[[Job], Runner]


# By the name of the package.
PEERS = {
    "onnxruntime": Peer("ONNX Runtime", "model.onnx", load_ort),
    "ncnn": Peer("ncnn", "ncnn.bin", load_ncnn),
    "mnn": Peer("MNN", "model.mnn", load_mnn),
    "ai-edge-litert": Peer("LiteRT", "model.tflite", load_litert),
}


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    if got.shape != want.shape or want.dtype.kind != "f" or want.size == 0:
        return 0 if np.array_equal(got, want) else np.inf
    return float(np.abs(got.astype(float) - want).max() / max(np.abs(want.astype(float)).max(), 1e-9))


def error_of(outputs: Iterable[np.ndarray], answer: Arrays) -> float:
    """The largest difference, as a share of its output's largest value. A NaN stays one."""
    return float(np.max([relative_error(got, want) for got, want in zip(outputs, answer.values(), strict=True)]))


def least_milliseconds(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 4 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def run_between_markers(run: Callable[[], object]) -> None:
    """For the emulator's plugins. The clock is no marker here, since a peer may read it during an inference."""
    for _ in range(2):
        os.getppid()
        run()
        os.getppid()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--half", action="store_true")
    parser.add_argument("--seconds", type=float, help="time it for this long; otherwise run it twice, with markers")
    arguments = parser.parse_args()
    peer, folder = PEERS[arguments.peer], arguments.folder
    inputs, answer = dict(np.load(folder / "inputs.npz")), dict(np.load(folder / "answer.npz"))
    run, fetch = peer.load(Job(folder / peer.file, inputs, answer, arguments.threads, arguments.half))
    report = {}
    if arguments.seconds is None:
        run_between_markers(run)
    else:
        report["ms"] = least_milliseconds(run, arguments.seconds)
    print("\n" + json.dumps({**report, "error": error_of(fetch(), answer)}), flush=True)
    os._exit(0)  # ncnn would free its pools before the net that uses them.


if __name__ == "__main__":
    main()
