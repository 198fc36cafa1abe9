import numpy as np
import pytest

from support.onnx_models import random_floats, save_model

# Kernels that share packed weights, reference kernels that keep working space, strings, a body and a late shape.
NETWORK = """
g (float[1,8,H,W] x, int64 trips, float[1] gain) => (float[] top, float[] states, float[] looped, float[] kept,
                                                     float[] integer, float[] parsed) {
  a = Conv<pads=[1,1,1,1]>(x, full)
  b = Conv<pads=[1,1,1,1], group=8>(a, depthwise)
  c = ConvTranspose<strides=[2,2]>(b, full)
  pooled = GlobalAveragePool(c)
  row = Flatten(pooled)
  scores = Gemm(row, dense)
  scaled = Mul(scores, gain)
  top, where = TopK(scaled, three)
  steps = Reshape(b, as_steps)
  states = GRU<hidden_size=4>(steps, gates, recurrence)
  looped = Loop(trips, , row) <body = b (int64 i, bool go, float[1,8] v) => (bool again, float[1,8] w) {
    again = Identity(go)
    product = MatMul(v, dense)
    w = Tanh(product)
  }>
  found = NonZero(x)
  kept = Cast<to=1>(found)
  q, scale, zero = DynamicQuantizeLinear(x)
  sums = ConvInteger(q, narrow, zero)
  integer = Cast<to=1>(sums)
  words = Cast<to=8>(top)
  parsed = Cast<to=1>(words)
}"""
WEIGHTS = {
    "gain": np.float32([2]),
    "full": random_floats(8, 8, 3, 3),
    "depthwise": random_floats(8, 1, 3, 3),
    "dense": random_floats(8, 8),
    "gates": random_floats(1, 12, 8),
    "recurrence": random_floats(1, 12, 4),
    "narrow": (random_floats(4, 8, 3, 3) * 20).astype(np.int8),
    "three": np.int64([3]),
    "as_steps": np.int64([-1, 1, 8]),
}


@pytest.fixture
def varied_model(tmp_path):
    return save_model(tmp_path / "model.onnx", NETWORK, weights=WEIGHTS)
