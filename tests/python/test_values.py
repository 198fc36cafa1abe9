"""OrtValue, I/O binding, containers and chosen outputs. Most tests run on ONNX Runtime too, as their judge."""

import ctypes
import gc
import mmap

import numpy as np
import onnxruntime
import pytest

import edgeinfer
from support.onnx_models import random_floats, save_model

X = random_floats(4, 3)
TWO_OUTPUTS = "g (float[n,3] x) => (float[n,3] a, float[n,3] b) { a = Neg(x) b = Mul(a, x) }"
ML = '"" : 18, "ai.onnx.ml" : 3'
both = pytest.mark.parametrize("ort", [edgeinfer, onnxruntime], ids=lambda module: module.__name__)
assert_equal = np.testing.assert_array_equal


@both
def test_a_value_shares_its_arrays_memory(ort, negation):
    array = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    facts = (value.shape(), value.data_type(), value.element_type(), value.device_name(), value.tensor_size_in_bytes())
    assert facts == ([4, 3], "tensor(float)", 1, "cpu", 48)
    assert value.is_tensor() and value.has_value() and not value.is_tensor_sequence() and not value.is_sparse_tensor()
    assert value.data_ptr() == array.ctypes.data == np.from_dlpack(value).ctypes.data

    session = ort.InferenceSession(negation)
    array *= 2
    assert_equal(session.run(None, {"x": value})[0], -2 * X)
    value.update_inplace(X)
    assert_equal(array, X)
    with pytest.raises(RuntimeError):
        value.update_inplace(X[:2])
    with pytest.raises(RuntimeError):
        ort.OrtValue.ortvalue_from_numpy(X, "cuda", 0)


@both
def test_results_outlast_later_runs_and_the_session(ort, negation):
    session = ort.InferenceSession(negation)
    values = [ort.OrtValue.ortvalue_from_numpy(X)]
    for _ in range(8):
        values += session.run_with_ort_values(["y"], {"x": values[-1]})
    arrays = [value.numpy() for value in values]
    del session, values
    gc.collect()
    assert_equal(arrays, [X * (-1) ** step for step in range(9)])


@both
def test_results_of_unplanned_shapes_outlast_later_runs(ort, model_of):
    model = "g (int64 n) => (int64[?] y, int64[?] z) <int64 one = {1}> { y = Range(one, n, one) z = Identity(y) }"
    session = ort.InferenceSession(model_of(model))
    ends = range(100, 130)
    kept = [session.run_with_ort_values(["y", "z"], {"n": ort.OrtValue.ortvalue_from_numpy(np.array(n))}) for n in ends]
    for n, (y, _) in zip(ends, kept, strict=True):
        y.update_inplace(np.full(n - 1, n))
    del session
    for n, (y, z) in zip(ends, kept, strict=True):
        assert_equal([y.numpy(), z.numpy()], [np.full(n - 1, n), np.arange(1, n)])


def test_a_value_that_goes_round_stays_in_three_buffers(model_of):
    session = edgeinfer.InferenceSession(model_of("g (float[n] x) => (float[n] y) { y = Neg(x) }"))
    value = edgeinfer.OrtValue.ortvalue_from_numpy(np.ones(2_000_000, np.float32))
    addresses = set()
    for _ in range(21):
        (value,) = session.run_with_ort_values(None, {"x": value})
        addresses.add(value.data_ptr())
    assert len(addresses) <= 3 and (value.numpy() == -1).all()


def test_bound_buffers_need_no_memory_of_the_librarys(model_of):
    session = edgeinfer.InferenceSession(model_of("g (float[n] x) => (float[n] y) { y = Neg(x) }"))
    count = 150_000_000 // 4
    x, y = (np.frombuffer(mmap.mmap(-1, 4 * count), np.float32) for _ in range(2))
    x[-1] = 5
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    gc.collect()
    edgeinfer.limit_memory(100_000_000)
    try:
        session.run_with_iobinding(binding)
        with pytest.raises(MemoryError):
            session.run(None, {"x": x})
    finally:
        edgeinfer.limit_memory(0)
    assert y[-1] == -5


@pytest.mark.parametrize("spare", [0, 4, 63, 64])
def test_never_reads_past_a_buffer_that_ends_at_a_page(negation, spare):
    page = mmap.PAGESIZE
    pages = mmap.mmap(-1, 2 * page)
    x = np.frombuffer(pages, np.float32, 12, page - 48 - spare).reshape(4, 3)
    x[...] = X
    guard = ctypes.c_void_p(x.ctypes.data + 48 + spare)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(page), 0) == 0
    value = edgeinfer.OrtValue.ortvalue_from_numpy(x)
    assert_equal(edgeinfer.InferenceSession(negation).run(None, {"x": value})[0], -X)


@both
def test_binding_reads_and_fills_the_callers_buffers(ort, model_of):
    session = ort.InferenceSession(model_of(TWO_OUTPUTS))
    x, b = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("b", "cpu", 0, 1, b.shape, b.ctypes.data)
    binding.bind_output("a")
    for factor in (1, 3):
        x *= factor
        binding.synchronize_inputs()
        session.run_with_iobinding(binding)
        assert_equal(binding.copy_outputs_to_cpu(), [-x * x, -x])
        assert_equal(b, -x * x)
        assert binding.get_outputs()[0].data_ptr() == b.ctypes.data

    binding.bind_ortvalue_output("b", ort.OrtValue.ortvalue_from_shape_and_type([3, 4], np.float32))
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    binding.clear_binding_outputs()
    with pytest.raises(RuntimeError, match="output"):
        session.run_with_iobinding(binding)
    assert_equal(session.run(None, {"x": X}), [-X, -X * X])


def test_one_buffer_can_be_input_and_output(model_of):
    text = "g (float[3,3] x) => (float[3,3] y, float[3,3] old) { y = Transpose(x) old = Identity(x) }"
    session = edgeinfer.InferenceSession(model_of(text))
    state = edgeinfer.OrtValue.ortvalue_from_numpy(X[:3].copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("y", state)
    binding.bind_output("old")
    session.run_with_iobinding(binding)
    assert_equal(binding.copy_outputs_to_cpu(), [X[:3].T, X[:3]])


def test_views_constants_and_late_outputs_are_values_of_their_own(model_of):
    text = """g (float[n] x) => (float[n] same, float[2] fixed, int64[1,m] at, string[n] words, bfloat16[n] half) {
      same = Identity(x) fixed = Identity(k) at = NonZero(x) words = Cast<to=8>(x) half = Cast<to=16>(x)
    }"""
    session = edgeinfer.InferenceSession(model_of(text, weights={"k": np.float32([1, 2])}))
    x = np.float32([0, 2])
    same, fixed, at, words, half = session.run_with_ort_values(None, {"x": edgeinfer.OrtValue.ortvalue_from_numpy(x)})
    fixed.numpy()[:] = x[:] = 7
    assert session.run(["fixed", "at"], {"x": x})[0].tolist() == [1, 2]
    assert [value.numpy().tolist() for value in (same, at, words)] == [[0, 2], [[1]], ["0", "2"]]
    assert half.data_type() == "tensor(bfloat16)"
    with pytest.raises(edgeinfer.Error, match="NumPy lacks bfloat16"):
        half.numpy()


def test_computes_only_the_outputs_that_are_asked_for(model_of):
    text = """g (float[n] x, float[m] z, int64 i) => (float[n] y, float picked, float[n] sum) {
      y = Neg(x) picked = Gather(y, i) sum = Add(x, z)
    }"""
    session = edgeinfer.InferenceSession(model_of(text))
    bad = {"x": X[0], "z": X[0, :2], "i": 9}
    for _ in range(2):
        assert_equal(session.run(["y"], bad), [-X[0]])
        for name, message in [("picked", "index 9 is out of range"), ("sum", "broadcast")]:
            with pytest.raises(edgeinfer.Error, match=message):
                session.run([name], bad)
        assert session.run(["picked"], {**bad, "i": 1}) == [-X[0, 1]]
        assert_equal(session.run(None, {"x": X[0], "z": X[1], "i": 0})[2], X[0] + X[1])


@both
def test_takes_sequences_maps_and_optionals(ort, model_of):
    text = """g (optional(float[2]) maybe, seq(float[n]) items, map(string, float) counts)
      => (optional(float[2]) same, bool given, seq(float[n]) doubled, float[1,2] row) {
      same = Identity(maybe)
      given = OptionalHasElement(maybe)
      doubled = SequenceMap<body = b (float[n] item) => (float[n] twice) { twice = Add(item, item) }>(items)
      row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(counts)
    }"""
    session = ort.InferenceSession(model_of(text, opsets=ML))
    assert [(port.type, port.shape) for port in session.get_inputs()] == [
        ("optional(tensor(float))", [2]),
        ("seq(tensor(float))", []),
        ("map(string,tensor(float))", []),
    ]
    same, given, doubled, row = session.run(None, {"maybe": X[0, :2], "items": [X[0], X[1, :1]], "counts": {"b": 2}})
    assert given and row.tolist() == [[0, 2]]
    assert_equal(same, X[0, :2])
    assert_equal(np.concatenate(doubled), 2 * X.ravel()[:4])
    for feed in ({}, {"maybe": None}):
        same, given, doubled, row = session.run(None, {**feed, "items": [], "counts": {"a": 1.5, "other": 3.0}})
        assert (same, given, doubled, row.tolist()) == (None, False, [], [[1.5, 0]])


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"items": X}, "'items': it is a sequence"),
        ({"items": [X.astype(np.float64)]}, "'items' is a sequence of float32, but holds float64"),
        ({"counts": [1.0]}, "'counts': it is a map"),
        ({"counts": {1: 1.0}}, "'counts'.*strings"),
    ],
)
def test_names_a_bad_container(model_of, feed, message):
    text = """g (seq(float[]) items, map(string, float) counts) => (int64 n, map(string, float) same) {
      n = SequenceLength(items) same = Identity(counts)
    }"""
    session = edgeinfer.InferenceSession(model_of(text))
    good = {"items": [X], "counts": {"a": 0.5}}
    with pytest.raises(edgeinfer.InvalidArgument, match=message):
        session.run(None, {**good, **feed})
    assert session.run(None, good) == [1, {"a": 0.5}]


@both
def test_a_sequence_can_go_from_an_output_to_an_input(ort, tmp_path):
    split = save_model(tmp_path / "split.onnx", "g (float[4,3] x) => (seq(float[]) s) { s = SplitToSequence(x) }")
    join = save_model(tmp_path / "join.onnx", "g (seq(float[]) s) => (float[] y) { y = ConcatFromSequence<axis=0>(s) }")
    (rows,) = ort.InferenceSession(split).run_with_ort_values(None, {"x": ort.OrtValue.ortvalue_from_numpy(X)})
    assert rows.is_tensor_sequence() and not rows.is_tensor()
    assert_equal(ort.InferenceSession(join).run_with_ort_values(None, {"s": rows})[0].numpy(), X)
