"""Reads folders in ONNX's test layout."""

import json

import numpy as np

import onnx
from onnx import numpy_helper


def data_sets(case):
    """Yields each set's inputs by name, and its outputs in order."""

    def tensors(folder, kind):
        files = sorted(folder.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
        return [(tensor.name, numpy_helper.to_array(tensor)) for tensor in map(onnx.load_tensor, files)]

    for folder in sorted(case.glob("test_data_set_*")):
        yield dict(tensors(folder, "input")), [array for _, array in tensors(folder, "output")]


def assert_passes(session, case):
    tolerance = json.loads((case / "data.json").read_text())
    sets = list(data_sets(case))
    assert sets
    for feed, expected in sets:
        for got, want in zip(session.run(None, feed), expected, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=tolerance["rtol"], atol=tolerance["atol"])
            else:
                np.testing.assert_array_equal(got, want)
