"""Reference kernels that are written for speed, at the sizes where they change their method. NumPy judges them."""

import numpy as np
import onnxruntime
import pytest

import edgeinfer
from support.onnx_models import one_node, random_floats

RANDOM = np.random.default_rng(0)
WORDS = np.array([["a", "b", "c"], ["dd", "ee", "ff"]], object)


def run(name, inputs, runtime=edgeinfer, **attributes):
    model = one_node(name, inputs, 20, **attributes).SerializeToString()
    return runtime.InferenceSession(model).run(None, {"x0": inputs[0]})


@pytest.mark.parametrize(("k", "n"), [(1, 700), (32, 700), (33, 700), (200, 700), (700, 700), (2, 8), (12, 12)])
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_keeps_the_order_of_ties(k, n, largest):
    ties = RANDOM.integers(-40, 40, (2, n, 3)) if n > 100 else RANDOM.integers(-2, 9, (20, n, 3))
    floats = np.where(ties == 7, np.nan, np.where(ties == 8, -0.0, ties)).astype(np.float32)
    for x in (floats, ties + 2**62, ties.astype(np.uint64), ties.astype(np.float16), np.sort(floats, 1)):
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        order = np.argsort(-ranks if largest else ranks, 1, kind="stable")[:, :k]
        values, indices = run("TopK", [x, np.int64([k])], outputs=2, axis=1, largest=largest)
        np.testing.assert_array_equal(indices, order)
        np.testing.assert_array_equal(values, np.take_along_axis(x, order, 1))


@pytest.mark.parametrize(("most", "overlap"), [(3, 0.5), (20, 0.05), (500, 0.0), (500, 0.4)])
@pytest.mark.parametrize("centered", [0, 1])
def test_suppression_of_many_boxes(most, overlap, centered):
    boxes, scores = RANDOM.random((2, 300, 4), np.float32), RANDOM.integers(-9, 60, (2, 3, 300)).astype(np.float32)
    inputs = [boxes, scores, np.int64([most]), np.float32([overlap]), np.float32([-2])]
    ours, theirs = (
        run("NonMaxSuppression", inputs, each, center_point_box=centered) for each in (edgeinfer, onnxruntime)
    )
    np.testing.assert_array_equal(ours[0], theirs[0])


@pytest.mark.parametrize("length", [1, 2, 6, 15, 31, 37, 74, 400, 512, 1009])
def test_fourier_transforms_of_any_length(length):
    parts = RANDOM.standard_normal((3, length, 2))
    signal = parts[..., 0] + 1j * parts[..., 1]
    half = np.fft.rfft(signal.real)
    for inputs, attributes, want in (
        ([parts], {}, np.fft.fft(signal)),
        ([parts], {"inverse": 1}, np.fft.ifft(signal)),
        ([parts[..., :1].copy()], {}, np.fft.fft(signal.real)),
        ([parts[..., :1].copy()], {"inverse": 1}, np.fft.ifft(signal.real)),
        ([parts[..., :1].copy()], {"onesided": 1}, half),
        ([np.stack([half.real, half.imag], -1), np.int64(length)], {"onesided": 1, "inverse": 1}, signal.real),
    ):
        (got,) = run("DFT", inputs, **attributes)
        np.testing.assert_allclose(got @ np.array([1, 1j])[: got.shape[-1]], want, atol=1e-10)


@pytest.mark.parametrize("k", [-(2**63), -9, -2, 0, 3, 2**63 - 1])
def test_triangles(k):
    x = RANDOM.integers(1, 9, (2, 5, 7)).astype(np.int16)
    np.testing.assert_array_equal(run("Trilu", [x, np.int64(k)])[0], np.triu(x, np.clip(k, -99, 99)))
    np.testing.assert_array_equal(run("Trilu", [x, np.int64(k)], upper=0)[0], np.tril(x, np.clip(k, -99, 99)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min"])
def test_scatters_apply_every_repeated_index(dtype, reduction):
    combine = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
    x, updates = (RANDOM.integers(-3, 4, (rows, 11)).astype(dtype) for rows in (4, 9))
    rows, elements = RANDOM.integers(-4, 4, (9, 1)), RANDOM.integers(-4, 4, (9, 11), np.int32)
    for name, indices in (("ScatterND", rows), ("ScatterElements", elements)):
        want = x.copy()
        combine.at(want, (indices, np.arange(11)), updates)
        np.testing.assert_array_equal(run(name, [x, indices, updates], reduction=reduction)[0], want)


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32, np.int64])
def test_selection_of_every_element_size(dtype):
    x = (RANDOM.integers(0, 9, (3, 4, 5)) * (RANDOM.random((3, 4, 1)) < 0.5)).astype(dtype)
    picks, wanted = RANDOM.integers(-4, 4, (2, 7, 5)), RANDOM.random(5) < 0.6
    np.testing.assert_array_equal(run("NonZero", [x])[0], np.nonzero(x))
    np.testing.assert_array_equal(run("Compress", [x, wanted], axis=2)[0], x[..., wanted])
    np.testing.assert_array_equal(run("GatherElements", [x, picks], axis=1)[0], np.take_along_axis(x[:2], picks, 1))
    np.testing.assert_array_equal(run("GatherND", [x, np.int64([[2, -1], [0, 1]])])[0], x[[2, 0], [-1, 1]])


def test_strings_that_are_moved_as_bytes():
    assert run("GatherND", [WORDS, np.int64([[1]])])[0].tolist() == [["dd", "ee", "ff"]]
    assert run("Trilu", [WORDS])[0].tolist() == [["a", "b", "c"], ["", "ee", "ff"]]
    assert run("ScatterND", [WORDS, np.int64([[0, 1]]), np.array(["x"], object)])[0][0].tolist() == ["a", "x", "c"]
    assert run("Compress", [WORDS, np.array([False, True])], axis=1)[0].tolist() == [["b"], ["ee"]]


@pytest.mark.parametrize("window", [{"pads": [1, 2, 0, 1]}, {"strides": [2, 3], "dilations": [2, 1], "pads": [1] * 4}])
def test_overlapping_blocks_add_up(window):
    blocks = 9 * 13 if "strides" not in window else 4 * 4
    inputs = [random_floats(2, 18, blocks), np.int64([10, 12]), np.int64([3, 3])]
    ours, theirs = (run("Col2Im", inputs, each, **window)[0] for each in (edgeinfer, onnxruntime))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("length", [16, 20, 400, 510])
def test_a_negative_first_bin_lies_on_onnxruntimes_side_of_the_cut(length):
    signal = (RANDOM.standard_normal((1, 1000, 1)) / 100 - 0.1).astype(np.float32)
    inputs = [signal, np.int64(50), np.hanning(length).astype(np.float32)]
    ours, theirs = (run("STFT", inputs, runtime)[0] for runtime in (edgeinfer, onnxruntime))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    np.testing.assert_array_equal(ours[0, :, 0, 1] > 0, theirs[0, :, 0, 1] > 0)
