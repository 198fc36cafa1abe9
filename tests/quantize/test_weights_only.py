"""Quantizing without data, and raising old opsets for it."""

import numpy as np
import pytest

import onnx
from onnx import TensorProto
from support.onnx_models import judge, outputs_of, random_floats, save_model
from support.program import real_models

LANGUAGE_MODEL = """g (int64[1,T] input_ids) => (float[1,T,200] logits) {
    x = Gather(table, input_ids)  up = MatMul(x, w)  h = Tanh(up)  down = MatMul(h, v)
    mean = ReduceMean<axes = [-1]>(down)  centred = Sub(down, mean)  logits = MatMul(centred, head) }"""


def stored_types(model):
    return {tensor.name.removesuffix("_quantized"): tensor.data_type for tensor in onnx.load(model).graph.initializer}


def compare(edgeinfer, small, original, inputs, most_noise):
    onnx.checker.check_model(small, full_check=True)
    results = zip(
        outputs_of(edgeinfer, small, inputs),
        judge(small).run(None, inputs),
        judge(original).run(None, inputs),
        strict=True,
    )
    for ours, theirs, wanted in results:
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(wanted).max())
        assert np.linalg.norm(theirs - wanted) <= most_noise * np.linalg.norm(wanted)


@pytest.mark.parametrize(
    ("flags", "kind", "most_noise"),
    [([], TensorProto.INT8, 0.01), (["--weights", "float16"], TensorProto.FLOAT16, 0.001)],
)
def test_a_network(edgeinfer, network, pictures, tmp_path, flags, kind, most_noise):
    assert "accuracy: not checked" in edgeinfer("quantize", network(), "-o", tmp_path / "small.onnx", *flags).stdout
    assert stored_types(tmp_path / "small.onnx")["w4"] == kind
    compare(edgeinfer, tmp_path / "small.onnx", network(), {"image": pictures(4)}, most_noise)


def test_a_language_model_gets_four_bits_and_one_table(edgeinfer, tmp_path):
    table = random_floats(200, 64)
    weights = {"table": table, "head": table.T.copy(), "w": random_floats(64, 80) / 8, "v": random_floats(80, 64) / 9}
    model, small = save_model(tmp_path / "m.onnx", LANGUAGE_MODEL, weights=weights), tmp_path / "small.onnx"
    edgeinfer("quantize", model, "-o", small)
    types = stored_types(small)
    assert (types["table"], types["w"], types["v"]) == (
        TensorProto.INT8,
        TensorProto.INT4,
        TensorProto.INT4,
    ) and "head" not in types
    compare(edgeinfer, small, model, {"input_ids": np.arange(50)[None]}, 0.13)


OLD_FORMS = {
    "Upsample": (7, 'y = Upsample<mode = "nearest", scales = [1.0, 1.0, 2.0, 3.0]>(c)'),
    "Upsample 9": (9, 'y = Upsample<mode = "linear">(c, scales)'),
    "Resize": (10, "y = Resize(c, scales)"),
    "Resize 11": (11, 'y = Resize<mode = "linear">(c, empty, scales)'),
    "Slice": (9, "y = Slice<starts = [1], ends = [3], axes = [2]>(c)"),
    "TopK": (9, "y, where = TopK<k = 2>(c)"),
    "Clip": (10, "y = Clip<max = 0.5>(c)"),
    "Pad": (10, "y = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 3.0>(c)"),
    "Squeeze": (
        12,
        "u = Unsqueeze<axes=[1,3]>(c)  t = Tanh(u)  s = Squeeze<axes=[1]>(t)  y = ReduceSum<axes=[2], keepdims=0>(s)",
    ),
    "Split": (11, "a, y = Split<axis = 1, split = [1, 3]>(c)"),
    "even Split": (13, "a, y = Split<axis = 1>(c)"),
    "Softmax": (11, "y = Softmax(c)"),
    "last LogSoftmax": (12, "y = LogSoftmax<axis = 3>(c)"),
    "ReduceMax": (17, "y = ReduceMax<axes = [1]>(c)"),
    "BatchNormalization": (7, "t = Tanh(c)  y = BatchNormalization<spatial = 1>(t, scales, scales, scales, scales)"),
    "GridSample": (16, 'y = GridSample<mode = "bilinear">(c, grid)'),
}


@pytest.mark.parametrize("weights", ["int8", "int4"])
@pytest.mark.parametrize(("opset", "nodes"), OLD_FORMS.values(), ids=OLD_FORMS)
def test_an_old_opset_is_raised(edgeinfer, tmp_path, opset, nodes, weights):
    """The weights are whole steps, so only the rewriting could change a value."""
    constants = {
        "w": np.float32(np.eye(4)[..., None, None]) / 2,
        "scales": np.float32([1, 1, 2, 3]),
        "empty": np.float32([]),
        "grid": random_floats(2, 3, 3, 2),
    }
    text = f"g (float[2,4,5,6] x) => (float[a,b,c,d] y) {{ c = Conv(x, w)  {nodes} }}"
    model, small = save_model(tmp_path / "m.onnx", text, f'"" : {opset}', constants), tmp_path / "small.onnx"
    edgeinfer("quantize", model, "-o", small, "--weights", weights)
    assert onnx.load(small).opset_import[0].version == (21 if weights == "int4" else max(opset, 13))
    compare(edgeinfer, small, model, {"x": random_floats(2, 4, 5, 6)}, 1e-5)


def test_a_form_that_newer_opsets_lack_is_refused(edgeinfer, tmp_path):
    text = """g (float[1,4,4,4] x) => (float[1,4,8,8] y) { c = Conv(x, w)
        [grow] y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">(c, empty, scales) }"""
    constants = {"w": random_floats(4, 4, 1, 1), "scales": np.float32([1, 1, 2, 2]), "empty": np.float32([])}
    message = edgeinfer.error(
        "quantize", save_model(tmp_path / "m.onnx", text, '"" : 11', constants), "-o", tmp_path / "o.onnx"
    )
    assert "needs opset 13" in message and "'grow' (Resize)" in message


@pytest.mark.full
@pytest.mark.parametrize("folder", real_models())
def test_every_published_float_model_stays_standard(edgeinfer, tmp_path, folder):
    done = edgeinfer("quantize", folder / "model.onnx", "-o", tmp_path / "small.onnx", status=None)
    if folder.name.endswith(("int8", "qdq", "fp16", "svm")):
        assert done.returncode == 0 or "no float32 weights" in done.stderr
        return
    assert done.returncode == 0, done.stderr
    onnx.checker.check_model(tmp_path / "small.onnx")
    session = judge(tmp_path / "small.onnx")
    given = [
        onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob("test_data_set_0/input_*"))
    ]
    wanted = onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0/output_0.pb"))
    got = session.run(None, {port.name: array for port, array in zip(session.get_inputs(), given, strict=True)})[0]
    # Without data no accuracy is promised, but a wrong axis or scale would leave nothing of the output.
    assert np.linalg.norm(got - wanted) < 0.2 * np.linalg.norm(wanted)
