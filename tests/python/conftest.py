import numpy as np
import pytest

from support.onnx_models import save_model


@pytest.fixture
def model_of(tmp_path):
    return lambda text, **options: save_model(tmp_path / "model.onnx", text, **options)


@pytest.fixture
def negation(model_of):
    return model_of("g (float[batch,3] x) => (float[batch,3] y) { y = Neg(x) }")


@pytest.fixture
def counter(model_of):
    """Counts to `trips`, one at a time."""
    text = """g (int64 trips) => (int64 count) {
      count = Loop(trips, , zero) <body = b (int64 i, bool go, int64 n) => (bool again, int64 next) {
        again = Identity(go)
        next = Add(n, one)
      }>
    }"""
    return model_of(text, weights={"zero": np.int64(0), "one": np.int64(1)})
