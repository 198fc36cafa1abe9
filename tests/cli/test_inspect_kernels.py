"""`inspect --kernels`, judged by the profile of a real run."""

import json

from support.onnx_models import save_model
from support.program import EXAMPLE

MIXED = """g (float[N,4,H,W] x) => (float[] wave, float[] top) {
    y = Relu(x) wave = Sinh(y) top = MaxPool <kernel_shape = [1, 1], pads = [1, 0, 0, 0]> (y)
}"""


def test_it_lists_the_kernels_that_a_run_uses(edgeinfer):
    model = EXAMPLE / "model.onnx"
    listed = json.loads(edgeinfer("inspect", model, "--kernels", "--json").stdout)["kernels"]
    ran = json.loads(edgeinfer("bench", model, "--profile", "--runs", 1, "--json").stdout)["profile"]
    keys = ("name", "op", "kernel")
    assert [step for step in listed if step["kernel"] != "precomputed"] == [{k: step[k] for k in keys} for step in ran]
    assert "kernels" not in json.loads(edgeinfer("inspect", model, "--json").stdout)


def test_each_fallback_has_a_reason(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", MIXED)
    assert json.loads(edgeinfer("inspect", model, "--kernels", "--json").stdout)["kernels"] == [
        {"name": "y", "op": "Relu", "kernel": "vector/unary"},
        {"name": "wave", "op": "Sinh", "kernel": "reference", "reason": "Sinh has no fast kernel"},
        {
            "name": "top",
            "op": "MaxPool",
            "kernel": "reference",
            "reason": "vector/pool: a window lies wholly in the padding",
        },
    ]
    text = edgeinfer("inspect", model, "--kernels").stdout
    assert "reference (Sinh has no fast kernel)" in text
    assert "2 of 3 steps run on a reference kernel" in text
