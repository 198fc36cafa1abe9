"""InferenceSession, with ONNX Runtime as the judge of what a script sees."""

import os
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

import edgeinfer as ort
import onnx
from support.cases import assert_passes
from support.onnx_models import operators_in, random_floats
from support.program import CASES, EXAMPLE, ROOT, cases

X = random_floats(4, 3)
LEVELS = ort.GraphOptimizationLevel


def described(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


def test_describes_a_model_as_onnxruntime_does(model_of):
    path = model_of(
        "graph (float[batch,?,3] x, int64 n, string[2] words, double[1] gain)"
        " => (float[batch,?,3] y, double[1] z, string[2] same, seq(float[]) parts)"
        "{ y = Neg(x) z = Abs(gain) same = Identity(words) parts = SplitToSequence(x, n) }",
        weights={"gain": [2.0]},
    )
    model = onnx.load(path)
    model.producer_name, model.producer_version, model.domain, model.model_version = "maker", "1.0", "org.example", 7
    model.doc_string, model.graph.doc_string = "about the model", "about the graph"
    onnx.helper.set_model_props(model, {"characters": "a\nß\n字", "empty": ""})
    ours, theirs = (module.InferenceSession(model.SerializeToString()) for module in (ort, onnxruntime))

    for method in ("get_inputs", "get_outputs", "get_overridable_initializers"):
        assert described(getattr(ours, method)()) == described(getattr(theirs, method)())
    for field, value in vars(ours.get_modelmeta()).items():
        assert value == getattr(theirs.get_modelmeta(), field)
    assert (ort.get_device(), ort.get_available_providers()) == ("CPU", ours.get_providers())
    assert f"VERSION {ort.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_takes_every_option_of_onnxruntime():
    for kind in ("SessionOptions", "RunOptions"):
        ours, theirs = getattr(ort, kind)(), getattr(onnxruntime, kind)()
        names = [name for name, member in vars(type(theirs)).items() if isinstance(member, property)]
        assert "logid" in names
        for name in set(names) - {"training_mode"}:
            assert getattr(ours, name) == getattr(getattr(theirs, name), "value", getattr(theirs, name)), name
            setattr(ours, name, getattr(ours, name))
        with pytest.raises(AttributeError, match="num_threads"):
            ours.num_threads = 2


@pytest.mark.parametrize("level", [LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL], ids=lambda level: level.name)
@pytest.mark.parametrize("case", cases("seeds", "regressions"))
def test_cases(case, level):
    assert_passes(ort.InferenceSession(case / "model.onnx", ort.SessionOptions(level)), case)


@pytest.mark.parametrize("name", ["cuisine_svm", "silero_vad", "squeezenet_fp16"])
def test_real_models(shared, name):
    options = ort.SessionOptions(low_memory=True)
    assert_passes(ort.InferenceSession(shared / "models" / name / "model.onnx", options), shared / "models" / name)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(lambda x: np.repeat(x, 2, axis=1)[:, ::2], id="strided"),
        pytest.param(lambda x: x[::-1].copy()[::-1], id="reversed"),
        pytest.param(read_only, id="read-only"),
        pytest.param(lambda x: x.astype(">f4"), id="byte-swapped"),
        pytest.param(lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape), id="misaligned"),
        pytest.param(np.ma.masked_array, id="subclass"),
        pytest.param(np.ndarray.tolist, id="list"),
    ],
)
def test_takes_an_array_in_any_form(negation, form):
    (y,) = ort.InferenceSession(negation).run(None, {"x": form(X)})
    np.testing.assert_array_equal(y, -X, strict=True)


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_passes_every_type(model_of, shape):
    names = ["bool", "float16", "float", "double", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
    inputs, outputs = (", ".join(f"{name}[] {side}_{name}" for name in names) for side in ("in", "out"))
    nodes = " ".join(f"out_{name} = Identity(in_{name})" for name in names)
    session = ort.InferenceSession(model_of(f"g ({inputs}) => ({outputs}) {{ {nodes} }}"))
    values = np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape)
    feed = {f"in_{name}": values.astype("float32" if name == "float" else name) for name in names}
    for got, want in zip(session.run(None, feed), feed.values(), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_passes_strings_and_sequences(model_of):
    text = """g (string[n] s, float[4,3] x) => (string[n] t, seq(float[]) rows) {
      t = Identity(s) rows = SplitToSequence(x)
    }"""
    session = ort.InferenceSession(model_of(text))
    words = ["naïve", "", "字"]
    for given in (words, np.array(words), np.array(words, object), np.char.encode(words, "utf-8")):
        same, rows = session.run(None, {"s": given, "x": X})
        assert (same.dtype, same.tolist()) == (object, words)
    assert isinstance(rows, list)
    np.testing.assert_array_equal(np.concatenate(rows), X)
    with pytest.raises(ort.InvalidArgument, match="input 's'.*NUL"):
        session.run(None, {"s": ["a\0b"], "x": X})


@pytest.mark.parametrize("labels", [[3, 5, 9, 3], ["cat", "dog", "eel", "cat"]])
def test_gives_the_maps_of_a_scikit_learn_classifier(labels):
    model = to_onnx(LogisticRegression().fit(X, labels), X).SerializeToString()
    ours, theirs = ort.InferenceSession(model), onnxruntime.InferenceSession(model)
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    (label, maps), (expected_label, expected_maps) = ours.run(None, {"X": X}), theirs.run(None, {"X": X})
    np.testing.assert_array_equal(label, expected_label, strict=True)
    assert maps == [pytest.approx(expected, abs=1e-6) for expected in expected_maps]


def test_returns_the_named_outputs_as_arrays_of_the_callers_own(model_of):
    session = ort.InferenceSession(
        model_of("g (float[4,3] x) => (float[4,3] a, float[4,3] b) { a = Neg(x) b = Abs(x) }")
    )
    b, a = session.run(["b", "a"], {"x": X})
    session.run([], {"x": X * 0})
    np.testing.assert_array_equal([a, b], [-X, abs(X)])
    assert a.flags.owndata and a.flags.writeable


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (None, {"x": X.astype(np.float64)}, "input 'x' must be float32, but is float64"),
        (None, {"x": X.astype(np.complex64)}, "input 'x': it must be float, but is complex64"),
        (None, {"x": X[0]}, r"input 'x' must be float32 \[batch,3\], but has shape \[3\]; add a batch axis"),
        (None, {"x": np.zeros([1] * 13, np.float32)}, "input 'x': rank 13"),
        (None, {"x": [[1, 2, 3], [4]]}, "input 'x': "),
        (None, {"x": None}, "input 'x': .*NoneType"),
        (None, {"x": [["1", "2", "3"]]}, "input 'x' must be float32, but is string"),
        (None, {}, "the input feed lacks 'x'"),
        (None, {"X": X}, "there is no input 'X'; the inputs are 'x'"),
        (["z"], {"x": X}, "there is no output 'z'; the outputs are 'y'"),
    ],
)
def test_names_a_bad_input_and_stays_usable(negation, names, feed, message):
    session = ort.InferenceSession(negation)
    session.run(None, {"x": X})
    with pytest.raises(ort.InvalidArgument, match=f"model.onnx: {message}"):
        session.run(names, feed)
    np.testing.assert_array_equal(session.run(None, {"x": -X})[0], X)


def test_converts_python_numbers_only_without_loss(counter):
    session = ort.InferenceSession(counter)
    assert session.run(None, {"trips": 3}) == session.run(None, {"trips": np.int64(3)}) == [3]
    for number in (2.5, 2**63, float("nan")):
        with pytest.raises(ort.InvalidArgument, match="input 'trips': int64 cannot hold"):
            session.run(None, {"trips": number})


def test_overrides_free_dimensions(negation):
    model = onnx.load(negation)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    by_name, by_denotation = ort.SessionOptions(), ort.SessionOptions()
    by_name.add_free_dimension_override_by_name("batch", 4)
    by_denotation.add_free_dimension_override_by_denotation("DATA_BATCH", 2)
    assert ort.InferenceSession(model, by_denotation).get_outputs()[0].shape == [2, 3]

    by_name.add_free_dimension_override_by_name("length", 9)
    with pytest.warns(UserWarning, match="no input has a free dimension 'length'.*ignored"):
        assert ort.InferenceSession(model, by_name).get_inputs()[0].shape == [4, 3]
    for name, size, message in [
        ("batch", -1, "must lie between"),
        ("batch", 2**64 + 4, "must lie"),
        ("b" * 112, 1, "111"),
    ]:
        options = ort.SessionOptions()
        options.add_free_dimension_override_by_name(name, size)
        with pytest.raises(ort.InvalidArgument, match=message):
            ort.InferenceSession(model, options)


@pytest.mark.parametrize("level", LEVELS, ids=lambda level: level.name)
def test_saves_at_the_chosen_level(level, tmp_path):
    ort.InferenceSession(EXAMPLE / "model.onnx", ort.SessionOptions(level, tmp_path / "saved.onnx"))
    is_fused = "BatchNormalization" not in operators_in(tmp_path / "saved.onnx")
    assert is_fused == (level >= LEVELS.ORT_ENABLE_EXTENDED)


def test_starts_and_ends_the_threads_that_are_asked_for(negation):
    before = set(os.listdir("/proc/self/task"))
    session = ort.InferenceSession(negation, ort.SessionOptions(intra_op_num_threads=4))
    started = set(os.listdir("/proc/self/task")) - before
    assert len(started) >= 3  # The kernel may go on listing a thread that has just been joined.
    del session
    assert len(started & set(os.listdir("/proc/self/task"))) < 3


def test_memory_limit_is_an_error_that_passes(model_of):
    session = ort.InferenceSession(model_of("g (int64[1] size) => (float[n] y) { y = ConstantOfShape(size) }"))
    ort.limit_memory(500_000_000)
    try:
        with pytest.raises(MemoryError, match="needs 800.0 MB"):
            session.run(None, {"size": [200_000_000]})
        assert session.run(None, {"size": [2]})[0].tolist() == [0, 0]
    finally:
        ort.limit_memory(0)


def test_invalid_models_get_the_errors_of_the_command_line(edgeinfer):
    paths = sorted((CASES / "invalid").glob("*.onnx"))
    assert len(paths) >= 28
    for path in paths:
        with pytest.raises(ort.Error) as caught:
            session = ort.InferenceSession(path)
            feed = {x.name: np.zeros([n if isinstance(n, int) else 1 for n in x.shape]) for x in session.get_inputs()}
            session.run(None, {name: zeros.tolist() for name, zeros in feed.items()})
        # Only a long-lived process has other models in memory.
        message = re.sub(r" beside the \S+ \S+ in use", "", str(caught.value))
        assert edgeinfer.error("run", path).endswith(f"edgeinfer: {message}\n")


@pytest.mark.full
def test_memory_stays_flat_over_100000_changing_shapes(model_of):
    text = """g (float[1,2,h,w] x) => (float[] y, int64[] at) {
      y = Conv<pads=[1,1,1,1]>(x, k) r = Relu(y) at = NonZero(r)
    }"""
    session = ort.InferenceSession(model_of(text, weights={"k": random_floats(2, 2, 3, 3)}))
    picture = random_floats(1, 2, 37, 41)

    def resident_bytes_after(runs):
        for i in runs:
            session.run(None, {"x": picture[:, :, : 1 + i % 37, : 1 + i % 41]})
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    early = resident_bytes_after(range(5_000))
    assert resident_bytes_after(range(5_000, 100_000)) - early < 1_000_000
