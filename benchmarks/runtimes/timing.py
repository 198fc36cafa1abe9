"""Real time and memory on the host. The runtimes take turns, so that a busy spell hits all. The best time counts."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import ncnn
import numpy as np
import onnxruntime
from subject import HOST_PROGRAM, Subject, ort_session, output_of

ROUNDS = 7
SECONDS_PER_ROUND = 0.1

Inference = Callable[[], list[np.ndarray]]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def bench(subject: Subject, threads: int, runs: int) -> float:
    flags = ["--threads", threads, "--json", "--warmup", 1, "--runs", runs]
    return float(
        json.loads(output_of([*HOST_PROGRAM, "bench", subject.model, subject.inputs_file, *flags]).stdout)["min_ms"]
    )


def ncnn_inference(subject: Subject, threads: int, work: Path) -> Inference | None:
    """None unless pnnx converts the model and ncnn then gives the right answer."""
    if not subject.has_one_fixed_input or subject.quantized:
        return None
    (x,) = subject.inputs.values()
    stem = subject.folder / "converted"
    if not stem.with_suffix(".onnx").exists():
        shutil.copy(subject.model, stem.with_suffix(".onnx"))
        shape = ",".join(map(str, x.shape))
        words = [str(work / "pnnx/pnnx/pnnx"), "converted.onnx", f"inputshape=[{shape}]", "fp16=0"]
        subprocess.run(words, cwd=subject.folder, capture_output=True)
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.openmp_blocktime = 1
    for option in ("vulkan_compute", "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(f"{stem}.ncnn.param") != 0 or net.load_model(f"{stem}.ncnn.bin") != 0:
        return None
    picture = ncnn.Mat(x[0]).clone()

    def infer() -> list[np.ndarray]:
        with net.create_extractor() as extractor:
            extractor.input("in0", picture)
            return [np.array(extractor.extract(f"out{k}")[1])[None] for k in range(len(subject.answer))]

    return infer if subject.error_of(infer()) <= subject.tolerance else None


def time_inference(subject: Subject, threads: int, work: Path) -> dict[str, float]:
    """Milliseconds by runtime."""
    session = ort_session(subject.model, threads)
    peers: dict[str, Inference] = {"ort": lambda: session.run(None, subject.inputs)}
    if infer := ncnn_inference(subject, threads, work):
        peers["ncnn"] = infer
    peers["ort"]()
    runs = max(3, round(1000 * SECONDS_PER_ROUND / milliseconds(peers["ort"])))
    best = dict.fromkeys([*peers, "ours"], np.inf)
    for _ in range(ROUNDS):
        for name, peer in peers.items():
            best[name] = min(best[name], *(milliseconds(peer) for _ in range(runs)))
        best["ours"] = min(best["ours"], bench(subject, threads, runs))
    return best


def time_processes(commands: Sequence[Sequence[object]]) -> list[tuple[float, float]]:
    """For each, the milliseconds from start to exit, and the peak megabytes."""
    rounds = [[milliseconds(lambda: output_of(command)) for command in commands] for _ in range(ROUNDS)]  # noqa: B023
    # A child of this process would start out with its peak.
    peaks = [int(output_of(["/usr/bin/time", "-f", "%M", *command]).stderr.split()[-1]) for command in commands]
    return [(min(times), peak * 1024 / 1e6) for times, peak in zip(zip(*rounds, strict=True), peaks, strict=True)]


def time_first_result(subject: Subject, work: Path) -> list[tuple[float, float]]:
    """Of ONNX Runtime through its C API, edgeinfer, and edgeinfer with --low-memory."""
    library = next(Path(onnxruntime.__path__[0], "capi").glob("libonnxruntime.so*"))
    ours = [*HOST_PROGRAM, "run", subject.model, subject.inputs_file, "--threads", 1]
    subject.check(HOST_PROGRAM, "--low-memory")
    return time_processes([[work / "ort_run-host", library, subject.model, 1], ours, [*ours, "--low-memory"]])


def time_sizes(subjects: Sequence[Subject]) -> list[float]:
    """Milliseconds on one thread."""
    for subject in subjects:
        subject.check(HOST_PROGRAM)
    rounds = [[bench(subject, 1, 5) for subject in subjects] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]
