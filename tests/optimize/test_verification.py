"""What is called verified, and what may be saved where."""

import numpy as np
import pytest

import onnx
from support.onnx_models import judge, random_floats, save_model

NOTHING_TO_COMPARE = {
    "has no finite value": "g (float[8] x) => (float[8] y) { z = Sub(x, x)  y = Div(z, z) }",
    "is empty": "g (float[8] x) => (int64[1,n] y) { z = Sub(x, x)  y = NonZero(z) }",
    "depends on a random operator": "g (float[8] x) => (float[8] y) { y = RandomNormalLike(x) }",
    "does not run on seeded inputs": "g (int64[8] x) => (int64[8] y) { z = Sub(x, x)  y = Div(x, z) }",
}


@pytest.mark.parametrize("reason", NOTHING_TO_COMPARE)
def test_an_unverified_model_is_saved_only_as_a_new_file(edgeinfer, tmp_path, reason):
    model, saved = save_model(tmp_path / "m.onnx", NOTHING_TO_COMPARE[reason]), tmp_path / "saved.onnx"
    message = edgeinfer("optimize", model, "-o", saved).stderr
    assert ", unverified: " in message and reason in message
    saved.write_text("old")
    message = edgeinfer.error("optimize", model, "-o", saved)
    assert "was not replaced" in message and "--no-verify" in message and saved.read_text() == "old"
    edgeinfer("optimize", model, "-o", saved, "--no-verify")
    edgeinfer("check", saved)


def test_an_output_that_was_not_compared_is_named(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", "g (float[8] x) => (float[8] z, float[8] y) { z = Sub(x, x) y = Log(z) }")
    message = edgeinfer("optimize", model, "-o", model).stderr
    assert ", verified: " in message and "no value was compared where 'y' has no finite value" in message


def test_positive_inputs_are_tried_where_negative_ones_give_nan(edgeinfer, tmp_path):
    text = "g (float[1,64] x) => (float[1,2] y) { l = Log(x)  y = MatMul(l, w) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"w": random_floats(64, 2)})
    assert "verified: the outputs match" in edgeinfer("optimize", model, "-o", model).stderr


@pytest.mark.parametrize("flags", [[], ["--no-verify"]])
def test_what_check_rejects_is_never_saved(edgeinfer, tmp_path, flags):
    text = "g (float[n] x) => (float[r,7] y) { y = Reshape(x, s) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"s": np.int64([-1, 7])})
    assert "Reshape" in edgeinfer.error("optimize", model, "-o", tmp_path / "new.onnx", "--dim", "n=8", *flags)
    assert not (tmp_path / "new.onnx").exists()


def test_every_command_finds_the_sizes_that_weights_imply(edgeinfer, tmp_path):
    text = """g (float[batch,features,length] x) => (float[batch,4,steps] y) {
        a = Conv<pads = [1, 1], strides = [2]>(x, w)  y = Add(a, positions) }"""
    weights = {"w": random_floats(4, 80, 3), "positions": random_floats(4, 1500)}
    model = save_model(tmp_path / "m.onnx", text, weights=weights)
    assert "'x' is [1,80,3000]" in edgeinfer("run", model).stderr
    assert "'x' is [1,80,3000]" in edgeinfer("bench", model, "--runs", 1).stderr
    assert ", verified: " in edgeinfer("optimize", model, "-o", model).stderr


@pytest.fixture
def with_data_file(tmp_path):
    text = "g (float[1,64] x) => (float[1,8] y) { y = MatMul(x, w) }"
    path = save_model(tmp_path / "m.onnx", text, weights={"w": random_floats(64, 8)})
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    return path


@pytest.mark.parametrize("command", [["optimize", "-o"], ["run", "--save-optimized"]])
def test_external_data_is_never_replaced(edgeinfer, with_data_file, tmp_path, command):
    before = (tmp_path / "weights").read_bytes()
    (tmp_path / "link").symlink_to("weights")
    for name in ("weights", "link"):
        done = edgeinfer(command[0], with_data_file, command[1], tmp_path / name, status=None)
        assert done.returncode in (1, 2) and "replace" in done.stderr
    assert (tmp_path / "weights").read_bytes() == before


def test_data_is_saved_beside_the_target_of_a_link(edgeinfer, with_data_file, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "link.onnx").symlink_to("store/real.onnx")
    edgeinfer("optimize", with_data_file, "-o", tmp_path / "link.onnx")
    x = {"x": random_floats(1, 64)}
    saved = judge(tmp_path / "store/real.onnx")
    np.testing.assert_allclose(saved.run(None, x)[0], judge(with_data_file).run(None, x)[0], atol=1e-5)
    edgeinfer("run", tmp_path / "link.onnx")


def test_a_classical_model_implies_its_number_of_features(edgeinfer, tmp_path):
    text = """g (float[n,f] x) => (float[n,2] y) {
        y = ai.onnx.ml.LinearRegressor<targets = 2, coefficients = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]>(x) }"""
    model = save_model(tmp_path / "m.onnx", text, '"ai.onnx.ml" : 1')
    assert "'x' is [1,3]" in edgeinfer("run", model).stderr


def test_advice_where_no_seeded_inputs_run(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", "g (int64[n] x) => (int64[n] y) { z = Sub(x, x)  y = Div(x, z) }")
    message = edgeinfer.error("run", model)
    assert "no seeded inputs were found that run" in message and "--dim" in message and "Div" in message
