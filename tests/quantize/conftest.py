import numpy as np
import pytest

from support.onnx_models import random_floats, save_model

NETWORK = """g (float[batch,3,24,24] image) => (float[batch,6] logits) {
    [stem] a = Conv<pads = [1,1,1,1]>(image, w1, b1)  ra = Relu(a)
    p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(ra)
    [depthwise] b = Conv<pads = [1,1,1,1], group = 16>(p, w2, b2)  rb = Relu(b)
    [pointwise] c = Conv(rb, w3)  sum = Add(c, p)  rc = Relu(sum)
    [wide] d = Conv<strides = [2,2]>(rc, w4, b4)  gate = Sigmoid(d)  swish = Mul(d, gate)
    pooled = GlobalAveragePool(swish)  flat = Flatten(pooled)  [head] logits = Gemm<transB = 1>(flat, w5, b5) }"""
SHAPES = {"w1": (16, 3, 3, 3), "w2": (16, 1, 3, 3), "w3": (16, 16, 1, 1), "w4": (128, 16, 3, 3), "w5": (6, 128)}


@pytest.fixture
def weights():
    layers = {name: random_floats(*shape) * np.float32(np.prod(shape[1:]) ** -0.5) for name, shape in SHAPES.items()}
    return layers | {f"b{n}": random_floats(SHAPES[f"w{n}"][0], seed=n) / 10 for n in (1, 2, 4, 5)}


@pytest.fixture
def network(tmp_path, weights):
    """Saves it, with the weights as they are by then."""
    return lambda opset=17: save_model(tmp_path / "float.onnx", NETWORK, f'"" : {opset}', weights)


@pytest.fixture
def pictures():
    return lambda count, seed=0: (
        random_floats(count, 3, 24, 24, seed=seed) / 2 + random_floats(count, 3, 1, 1, seed=seed)
    )


@pytest.fixture
def data(tmp_path, pictures):
    np.save(tmp_path / "data.npy", pictures(60))
    return tmp_path / "data.npy"
