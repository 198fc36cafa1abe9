"""Arrays and models, in ordinary use."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx.helper import make_node as node

import onnx
from support.ordinary_use import (
    answer,
    identity,
    model,
    refused,
    run,
    values,
    write,
)


def test_npz_names_in_another_case_are_matched_or_refused():
    model([node("Sub", ["left", "right"], ["y"])], {"left": [1], "right": [1]}, {"y": [1]})
    np.savez("x.npz", Right=np.float32([1]), Left=np.float32([10]))
    if not refused(run("x.npz", "-o", "out.npy"), "right|left"):
        assert_array_equal(np.load("out.npy"), [9])


def test_an_npy_file_of_strings_is_read():
    identity(["n"], object)
    np.save("x.npy", np.array(["a", "grün"]))
    assert answer("x.npy")["outputs"][0]["values"] == ["a", "grün"]


def test_a_padded_convolution_takes_an_input_without_rows():
    weights = {"w": np.ones((8, 8, 3, 3), "f4")}
    model([node("Conv", ["x", "w"], ["y"], pads=[2] * 4)], {"x": [1, 8, "h", 8]}, {"y": [1, 8, "rows", 10]}, weights)
    np.save("x.npy", np.zeros((1, 8, 0, 8), "f4"))
    assert_array_equal(values("x.npy"), np.zeros((1, 8, 2, 10)))


@pytest.mark.parametrize("outlier", [np.nan, -3.4e38, 1e9])
def test_an_outlier_stays_in_its_convolution_window(outlier):
    rng = np.random.default_rng(0)
    shape, weights = [1, 32, 32, 32], {"w": np.float32(rng.normal(0, 0.06, (32, 32, 3, 3)))}
    model([node("Conv", ["x", "w"], ["y"], pads=[1] * 4)], {"x": shape}, {"y": shape}, weights)
    x = rng.standard_normal(shape, "f4")
    np.save("clean.npy", x)
    x[0, 0, 15, 15] = outlier
    np.save("x.npy", x)
    changed = ~np.isclose(values("x.npy"), values("clean.npy"), atol=0.01).all((0, 1))
    assert np.argwhere(changed).tolist() == [[row, column] for row in (14, 15, 16) for column in (14, 15, 16)]


def test_external_data_with_a_length_of_0_loads():
    made = model([node("Add", ["x", "w"], ["y"])], {"x": [4]}, {"y": [4]})
    weight = made.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[4])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="w.bin")
    weight.external_data.add(key="length", value="0")  # ONNX Runtime takes this for "not given".
    write("m.onnx", made.SerializeToString())
    write("w.bin", np.float32([1, 2, 3, 4]).tobytes())
    assert_array_equal(values("x=10"), [11, 12, 13, 14])
