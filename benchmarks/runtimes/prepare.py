"""Makes the folder of a Subject, and keeps it until the model, its inputs or a converter changes."""

import json
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import cache
import convert
import litert_graph
import numpy as np
import onnxruntime
from peers import PEERS, Arrays
from processes import Failure, output_of
from subject import Subject

import onnx


def read_inputs(path: Path, session: onnxruntime.InferenceSession, shape: Sequence[int] | None) -> Arrays:
    if path.is_dir():
        tensors = map(onnx.load_tensor, sorted(path.glob("test_data_set_0/input_*.pb")))
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    if (stored := path.with_name(path.name + ".npz")).exists():
        return dict(np.load(stored))
    generator, inputs = np.random.default_rng(0), {}
    for value in session.get_inputs():
        sizes = shape or value.shape
        if value.type != "tensor(float)" or not all(isinstance(size, int) for size in sizes):
            raise Failure(f"{path}: input {value.name} is not float32 of a fixed shape; put the inputs in {stored}")
        inputs[value.name] = generator.standard_normal(sizes, np.float32)
    return inputs


def save(path: Path, arrays: Arrays) -> None:
    np.savez(path, allow_pickle=False, **{n: a.astype(str) if a.dtype == object else a for n, a in arrays.items()})


def converts(subject: Subject, peer: str, work: Path) -> bool:
    """Whether the peer can be given the model, and then answers rightly on this machine."""
    folder = subject.folder

    def attempt() -> str:
        try:
            output_of([sys.executable, convert.__file__, peer, folder, work / f"pnnx-{version('ncnn')}/pnnx/pnnx"])
            subject.time_peer(peer, 1, 0)
        except Failure as failure:
            (folder / PEERS[peer].file).unlink(missing_ok=True)
            return str(failure)
        return ""

    key = cache.key(version(peer), convert.CONVERTERS[peer], litert_graph if peer == "ai-edge-litert" else None)
    if refusal := cache.kept(folder / f"converted-{peer}-{key}.json", attempt):
        print(f"{subject.name} is left out for {peer}: {refusal.strip().splitlines()[-1]}", file=sys.stderr)
    return not refusal


def prepare(path: Path, work: Path, shape: Sequence[int] | None = None, converted: bool = True) -> Subject:
    """From a test case's folder, or an .onnx file with inputs from MODEL.onnx.npz, or else seeded ones."""
    model = path / "model.onnx" if path.is_dir() else path
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    judge = onnxruntime.InferenceSession(str(model), options)
    inputs = read_inputs(path, judge, shape)
    loaded = onnx.load(model)
    contents = [(name, a.shape, a.tolist() if a.dtype == object else a.tobytes()) for name, a in inputs.items()]
    folder = work / "subjects" / f"{path.stem}-{cache.key(loaded.SerializeToString(), contents)}"
    if not (folder / "facts.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        onnx.save(loaded, folder / "model.onnx")  # With any external weights inside.
        save(folder / "inputs.npz", inputs)
        names = [output.name for output in judge.get_outputs()]
        save(folder / "answer.npz", dict(zip(names, judge.run(names, inputs), strict=True)))

    def described(peers: list[str]) -> Subject:
        quantized = any("QuantizeLinear" in node.op_type for node in loaded.graph.node)
        kinds = [(value.type, all(isinstance(size, int) for size in value.shape)) for value in judge.get_inputs()]
        facts = {
            "name": path.stem,
            "quantized": quantized,
            "simple": kinds == [("tensor(float)", True)],
            "peers": peers,
        }
        (folder / "facts.json").write_text(json.dumps(facts))
        return Subject(folder)

    subject = described(["onnxruntime"])
    if not converted or not subject.simple:
        return subject
    return described(["onnxruntime", *(peer for peer in convert.CONVERTERS if converts(subject, peer, work))])
