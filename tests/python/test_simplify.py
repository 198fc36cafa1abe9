"""simplify() and optimize()."""

import sys

import numpy as np
import onnxruntime
import pytest

import edgeinfer as ort
import onnx
from support.cases import assert_passes
from support.program import CASES, EXAMPLE

PATH = EXAMPLE / "model.onnx"


def operators(model):
    return [node.op_type for node in model.graph.node]


def test_gives_back_the_form_that_it_was_given(monkeypatch):
    original = onnx.load(PATH)
    from_proto, _ = ort.simplify(original)
    assert original == onnx.load(PATH) != from_proto
    assert ort.simplify(PATH) == ort.simplify(str(PATH)) == (from_proto, True)
    content, _ = ort.simplify(PATH.read_bytes())
    assert onnx.load_from_string(content) == from_proto
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert ort.simplify(PATH) == (content, True)
    with pytest.raises(TypeError, match="a path, bytes or an onnx.ModelProto, not int"):
        ort.optimize(3)


@pytest.mark.parametrize(
    "options",
    [
        {"skipped_optimizers": ["fuse_bn_into_conv"]},
        {"skipped_optimizers": ["fuse-batch-norm"]},
        {"skip_fuse_bn": True},
        {"perform_optimization": False},
    ],
)
def test_skips_a_pass(options):
    assert "BatchNormalization" not in operators(ort.simplify(PATH)[0])
    assert operators(ort.simplify(PATH, **options)[0]).count("BatchNormalization") == 2


def test_applies_only_the_chosen_passes(model_of):
    path = model_of("g (float[2] x) => (float[2] y) { a = Identity(x) b = Cast<to=1>(a) y = Neg(b) }")
    assert operators(ort.optimize(path, [])) == ["Identity", "Cast", "Neg"]
    assert operators(ort.optimize(path, ["eliminate_nop_cast"])) == ["Identity", "Neg"]
    assert operators(ort.optimize(path, ["eliminate_identity"])) == ["Cast", "Neg"]
    assert operators(ort.optimize(path)) == operators(ort.optimize(path, ort.get_available_passes())) == ["Neg"]


def test_a_pass_that_is_not_there():
    with pytest.raises(ValueError, match="no pass 'fuse_qkv'.*fuse_bn_into_conv"):
        ort.optimize(PATH, ["fuse_qkv"])
    with pytest.warns(UserWarning, match="no pass 'fuse_qkv' to skip"):
        assert ort.simplify(PATH, skipped_optimizers=["fuse_qkv"]) == ort.simplify(PATH)


def test_overwrites_input_shapes():
    def batch(**options):
        dim = ort.simplify(PATH, **options)[0].graph.output[0].type.tensor_type.shape.dim[0]
        return dim.dim_param or dim.dim_value

    assert batch() == batch(input_shapes={"picture": [2, 1, 28, 28]}, dynamic_input_shape=True) == "batch"
    assert batch(overwrite_input_shapes={"picture": [4, 1, 28, 28]}) == 4
    assert batch(overwrite_input_shapes={None: (5, -1, None, 28)}) == 5
    with pytest.raises(ort.Error, match="no input 'image'; the inputs are 'picture'"):
        batch(overwrite_input_shapes={"image": [1]})


def test_freezes_initializers_unless_they_must_stay_mutable(model_of):
    path = model_of("g (float[1] x, float[1] w) => (float[1] y) { y = Add(x, w) }", weights={"w": np.float32([2])})
    assert [x.name for x in ort.simplify(path)[0].graph.input] == ["x"]
    assert [x.name for x in ort.simplify(path, mutable_initializer=True)[0].graph.input] == ["x", "w"]


def test_takes_external_weights_in():
    case = CASES / "seeds/dynamo_mobile_block"
    assert_passes(onnxruntime.InferenceSession(ort.optimize(case / "model.onnx").SerializeToString()), case)


def test_warns_of_what_it_cannot_verify(model_of):
    path = model_of("g (float[1] x) => (float[1] y) { a = Identity(x) y = my.Zag(a) }", opsets='"" : 17, "my" : 1')
    with pytest.warns(UserWarning, match=r"cannot be verified: this build cannot run my.Zag \(1 node\)$"):
        model, agrees = ort.simplify(path)
    assert (operators(model), agrees) == (["Zag"], False)


def test_an_unverified_model_never_replaces_a_file(model_of, tmp_path):
    path = model_of("g (float[4] x) => (float[4] y) { y = RandomUniformLike(x) }")
    options = ort.SessionOptions(optimized_model_filepath=tmp_path / "saved.onnx")
    with pytest.warns(UserWarning, match="'y' depends on a random operator"):
        ort.InferenceSession(path, options)
    assert operators(onnx.load(tmp_path / "saved.onnx")) == ["RandomUniformLike"]
    (tmp_path / "saved.onnx").write_text("old")
    with pytest.raises(ort.Error, match="saved.onnx was not replaced"):
        ort.InferenceSession(path, options)
    assert (tmp_path / "saved.onnx").read_text() == "old"


def test_a_session_never_saves_over_its_own_model(negation, tmp_path):
    (tmp_path / "link.onnx").symlink_to(negation)
    with pytest.raises(ort.InvalidArgument, match="would replace the model"):
        ort.InferenceSession(negation, ort.SessionOptions(optimized_model_filepath=tmp_path / "link.onnx"))


def test_reports_a_result_that_differs(model_of):
    # Fusing the scale changes the last bits, and the sine of a huge number turns those into any value at all.
    text = "g (float[9,8] x) => (float[9,8] y) { a = Gemm(x, w) b = Mul(a, huge) y = Sin(b) }"
    path = model_of(text, weights={"w": np.float32(np.arange(64).reshape(8, 8) / 7), "huge": np.float32(1.1e9)})
    with pytest.warns(UserWarning, match="does not match"):
        model, agrees = ort.simplify(path)
    assert (operators(model), agrees) == (["Gemm", "Sin"], False)
    with pytest.raises(ort.Mismatch, match="output 'y'"):
        ort.optimize(path)


def test_compares_on_input_data_where_seeded_inputs_fail(model_of):
    path = model_of("g (float[6] x, int64[2] shape) => (float[] y) { t = Identity(x) y = Reshape(t, shape) }")
    with pytest.warns(UserWarning, match="cannot be verified"):
        assert not ort.simplify(path)[1]
    assert ort.simplify(path, input_data={"x": np.ones(6, np.float32), "shape": np.int64([2, 3])})[1]
    with pytest.raises(ort.InvalidArgument, match="there is no input 'z'"):
        ort.simplify(path, input_data={"z": np.ones(6, np.float32)})


def test_drops_unused_outputs_with_their_nodes(model_of):
    path = model_of("g (float[2] x) => (float[2] a, float[2] b) { a = Neg(x) b = Abs(x) }")
    model, ok = ort.simplify(path, unused_output=["a"], include_subgraph=True)
    assert ok and [(node.op_type, *node.output) for node in model.graph.node] == [("Abs", "b")]
    assert [output.name for output in model.graph.output] == ["b"]
    for names, message in [(["c"], "no output 'c'"), (["a", "b"], "would have no output")]:
        with pytest.raises(ort.InvalidArgument, match=message):
            ort.simplify(path, unused_output=names)


@pytest.mark.parametrize(("threshold", "kept"), [("1KB", 3), ("5KB", 1), (None, 1), ("1.5GB", 0)])
def test_folds_tensors_up_to_the_threshold(model_of, threshold, kept):
    text = """g (float x) => (float[] a, float[] b, float[] c) {
      p = Expand(one, small) q = Expand(two, small) r = Expand(one, large) a = Add(x, p) b = Add(x, q) c = Add(x, r)
    }"""
    weights = {"one": np.float32(1), "two": np.float32(2), "small": np.int64([1000]), "large": np.int64([100_000])}
    model, ok = ort.simplify(model_of(text, weights=weights), tensor_size_threshold=threshold)
    assert ok and sum(node.op_type == "Expand" for node in model.graph.node) == kept
