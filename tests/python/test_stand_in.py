"""What programs that were written for ONNX Runtime expect beyond `run`, with the real one as the judge."""

import json
import os
import queue
import sys
import threading
import zipfile

import numpy as np
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as their_errors

import edgeinfer
import onnx
from edgeinfer.capi import onnxruntime_pybind11_state as our_errors
from support.clients import build_wheel
from support.onnx_models import random_floats
from support.program import ROOT, run

X = random_floats(4, 3)
both = pytest.mark.parametrize("ort", [edgeinfer, onnxruntime], ids=lambda module: module.__name__)


def assert_raise_alike(action):
    with pytest.raises(Exception) as theirs:
        action(onnxruntime)
    assert theirs.type.__module__ == their_errors.__name__
    with pytest.raises(getattr(our_errors, theirs.type.__name__)):
        action(edgeinfer)


def test_has_every_exception_class():
    names = [
        name for name, kind in vars(their_errors).items() if isinstance(kind, type) and issubclass(kind, Exception)
    ]
    assert "Fail" in names and all(issubclass(getattr(our_errors, name), edgeinfer.Error) for name in names)


@pytest.mark.parametrize("content", [None, b"not a model at all", b"\x08\x09\x3a\x7f\x0a"])
def test_a_bad_file_raises_as_onnxruntime_does(content, tmp_path):
    if content is not None:
        (tmp_path / "model.onnx").write_bytes(content)
        assert_raise_alike(lambda ort: ort.InferenceSession(content))
    assert_raise_alike(lambda ort: ort.InferenceSession(tmp_path / "model.onnx"))


@pytest.mark.parametrize(
    ("node", "opset"),
    [
        ("Unheard(x)", 17),
        ("vendor.Custom(x)", 17),
        ("Relu(nowhere)", 17),
        ("Relu<alpha=1>(x)", 17),
        ("Relu(x, x)", 17),
        ("Not(x)", 17),
        ("Add(x, longer)", 17),
        ("Relu(x)", 99),
    ],
)
def test_a_bad_model_raises_as_onnxruntime_does(model_of, node, opset):
    text = f"g (float[2] x, float[3] longer) => (float[2] y) {{ y = {node} }}"
    path = model_of(text, opsets=f'"" : {opset}, "vendor" : 1')
    assert_raise_alike(lambda ort: ort.InferenceSession(path))


@pytest.mark.parametrize(
    "change",
    [{"z": X[0]}, {"z": X}, {"z": np.ones(2)}, {"other": X}, {"i": np.int64([5])}, {"shape": np.int64([5])}, {}],
)
def test_a_bad_run_raises_as_onnxruntime_does(model_of, change):
    text = """g (float[n] x, float[m] z, int64[1] i, int64[1] shape) => (float[n] y, float[1] g, float[k] r) {
      y = Add(x, z) g = Gather(x, i) r = Reshape(x, shape)
    }"""
    path = model_of(text)
    feed = {"x": X[0, :2], "z": X[1, :2], "i": np.int64([0]), "shape": np.int64([-1]), **change}

    def attempt(ort):
        options = ort.RunOptions()
        options.terminate = not change
        ort.InferenceSession(path).run(None, feed, options)

    assert_raise_alike(attempt)


@both
def test_takes_what_clients_pass_and_has_what_they_read(ort, negation):
    model = onnx.load(negation)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = -1
    options.add_free_dimension_override_by_denotation("data_batch", 4)
    from_bytes = ort.InferenceSession(model.SerializeToString(), options)
    assert from_bytes.get_inputs()[0].shape == [4, 3]
    assert (from_bytes._model_path, from_bytes._model_bytes) == (None, model.SerializeToString())
    assert ort.InferenceSession(negation)._model_path == str(negation)
    assert ort.get_version_string() == onnxruntime.__version__


@both
def test_run_async_calls_back_from_another_thread(ort, model_of):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(model_of("g (float[3] x, int64 i) => (float y) { y = Gather(x, i) }"), options)
    calls = queue.Queue()
    for index in (1, 7):
        feed = {"x": X[0], "i": np.array(index)}
        session.run_async(None, feed, lambda *arguments: calls.put((threading.get_ident(), *arguments)), {"of": index})
        thread, results, data, error = calls.get(timeout=60)
        assert thread != threading.get_ident() and data == {"of": index}
        assert (results, bool(error)) == (([X[0, 1]], False) if index == 1 else ([], True))
    with pytest.raises(ValueError):
        session.run_async(None, {}, print, None)


@both
def test_writes_a_chrome_trace(ort, model_of, tmp_path):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    text = "g (float[4,3] x) => (float[4,3] y) { [first] t = Floor(x) [second] y = Softmax(t) }"
    session = ort.InferenceSession(model_of(text), options)
    for _ in range(3):
        session.run(None, {"x": X})
    path = session.end_profiling()
    assert path.startswith(options.profile_file_prefix) and path.endswith(".json") and session.end_profiling() == ""
    with open(path) as file:
        events = json.load(file)
    assert all(event["ph"] == "X" and event["pid"] == os.getpid() and event["ts"] >= 0 for event in events)
    nodes = [event for event in events if event["cat"] == "Node"]
    assert [(node["name"], node["args"]["op_name"]) for node in nodes] == 3 * [
        ("first_kernel_time", "Floor"),
        ("second_kernel_time", "Softmax"),
    ]
    runs = [event for event in events if event["name"] == "model_run"]
    for node, span in zip(nodes[::2], runs, strict=True):
        assert span["ts"] <= node["ts"] <= span["ts"] + span["dur"]


@pytest.mark.parametrize(
    "use",
    [
        lambda: edgeinfer.SparseTensor.sparse_coo_from_numpy,
        lambda: edgeinfer.LoraAdapter(),
        lambda: edgeinfer.SessionOptions().register_custom_ops_library("ops.so"),
        lambda: edgeinfer.OrtDevice.make("cuda", 0),
        lambda: edgeinfer.get_ep_devices(),
    ],
)
def test_what_is_left_out_says_so(use):
    with pytest.raises(NotImplementedError, match="leaves out"):
        use()


def test_the_wheel_only_re_exports_edgeinfer(tmp_path, negation):
    name = build_wheel("stand-in", tmp_path).name
    assert name == f"onnxruntime-{onnxruntime.__version__}+edgeinfer-py3-none-any.whl"
    with zipfile.ZipFile(tmp_path / name) as wheel:
        wheel.extractall(tmp_path / "site")
    script = f"""
import importlib.metadata, importlib.util, edgeinfer, onnxruntime, pytest
from onnxruntime.capi._pybind_state import Fail, get_available_providers
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from onnxruntime.transformers.io_binding_helper import TypeHelper

assert InferenceSession is onnxruntime.InferenceSession is edgeinfer.InferenceSession
assert InvalidArgument is edgeinfer.InvalidArgument and onnxruntime.capi.onnxruntime_pybind11_state.Fail is Fail
assert onnxruntime.__version__ == "{onnxruntime.__version__}"
assert TypeHelper.get_io_onnx_type_map(InferenceSession("{negation}")) == dict(x=1, y=1)
assert importlib.util.find_spec("onnxruntime.training") is None
described = importlib.metadata.metadata("onnxruntime")
assert "Not Microsoft's" in described["Summary"] and described["Requires-Dist"] == "edgeinfer==" + edgeinfer.__version__
for line in ("from onnxruntime.quantization import quantize_dynamic", "from onnxruntime.transformers import optimizer"):
    with pytest.raises(ImportError, match="leaves out"):
        exec(line)
"""
    run([sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": f"{tmp_path}/site:{ROOT}/build/host/python"})
