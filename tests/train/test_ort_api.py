"""edgeinfer.training, judged by what ONNX Runtime 1.19.2 does with the same script."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from ort_script import observe_all

import edgeinfer
from edgeinfer.training import api, artifacts
from support.onnx_models import judge, operators_in, random_floats, save_model
from support.program import ROOT, run


def test_a_script_sees_what_it_sees_with_onnx_runtime(tmp_path):
    recorded = json.loads(Path(__file__).with_name("ort_script.json").read_text())
    for loss, seen in observe_all("edgeinfer", tmp_path).items():
        np.testing.assert_allclose(seen.pop("numbers"), recorded[loss].pop("numbers"), atol=2e-5, err_msg=loss)
        assert seen == recorded[loss]


def module_of(folder, model, **options):
    artifacts.generate_artifacts(str(model), artifact_directory=folder, prefix="a_", **options)
    state = api.CheckpointState.load_checkpoint(folder / "a_checkpoint")
    session_options = edgeinfer.SessionOptions()
    session_options.intra_op_num_threads = 1
    return api.Module(folder / "a_training_model.onnx", state, session_options=session_options)


@pytest.fixture
def with_its_own_loss(tmp_path):
    text = """g (float[N,4] x, int32[N] t) => (float cost, float[N,3] y) {
        y = MatMul(x, w)  cost = SoftmaxCrossEntropyLoss(y, t) }"""
    return save_model(tmp_path / "model.onnx", text, weights={"w": random_floats(4, 3)})


def test_a_model_may_compute_its_own_loss(tmp_path, with_its_own_loss):
    module = module_of(tmp_path, with_its_own_loss, requires_grad=["w"], optimizer=artifacts.OptimType.SGD)
    feed = {"x": random_floats(5, 4), "t": np.int32([0, 1, 2, 0, 1])}
    before = module(*feed.values())
    assert before == pytest.approx(judge(with_its_own_loss).run(None, feed)[0])
    api.Optimizer(tmp_path / "a_optimizer_model.onnx", module).step()
    assert module.eval()(*feed.values()) < before
    module.export_model_for_inferencing(tmp_path / "out.onnx", ["y"])
    assert operators_in(tmp_path / "out.onnx") == {"MatMul"}
    assert [port.name for port in judge(tmp_path / "out.onnx").get_inputs()] == ["x"]


def test_the_loss_may_be_of_another_output_and_parameters_go_through_a_buffer(tmp_path, with_its_own_loss):
    module = module_of(tmp_path, with_its_own_loss, loss=artifacts.LossType.L1Loss, loss_input_names=["y"])
    buffer = module.get_contiguous_parameters()
    np.testing.assert_array_equal(buffer.numpy(), random_floats(4, 3).ravel())
    module.copy_buffer_to_parameters(buffer * 0)
    assert module(random_floats(2, 4), np.int32([0, 0]), np.full((2, 3), 7.0)) == 7


@pytest.mark.full
@pytest.mark.skipif(not Path("/usr/share/datasets/fashion-mnist").is_dir(), reason="needs dataset-fashion-mnist")
def test_the_digit_example_learns(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/host/python")}
    printed = run([sys.executable, ROOT / "examples/digits/train_digits.py", tmp_path], env=environment).stdout
    assert float(re.search(r"test accuracy: (\S+)", printed)[1]) >= 0.81
