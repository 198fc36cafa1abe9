"""Whole training runs, judged by PyTorch's autograd in float64."""

import json

import numpy as np
import pytest

import edgeinfer
import onnx
from onnx import numpy_helper
from support.onnx_models import judge
from support.program import CASES

TRAINING_CASES = [pytest.param(case, id=case.name) for case in sorted((CASES / "training").iterdir()) if case.is_dir()]


class Case:
    def __init__(self, folder):
        self.folder = folder
        self.settings = json.loads((folder / "case.json").read_text())
        self.expected = dict(np.load(folder / "expected.npz"))
        self.initial = {t.name: numpy_helper.to_array(t) for t in onnx.load(folder / "model.onnx").graph.initializer}
        arrays, size = dict(np.load(folder / "batches.npz")), self.settings["batch_size"]
        rows = [slice(step * size, (step + 1) * size) for step in range(self.settings["steps"])]
        target = arrays.pop("target")
        self.batches = [({name: array[row] for name, array in arrays.items()}, target[row]) for row in rows]

    def trainer(self, **changes):
        fields = dict(self.settings["optimizer"])
        optimizer = {"adamw": edgeinfer.AdamW, "sgd": edgeinfer.SGD}[fields.pop("name")](**fields)
        options = {name: self.settings[name] for name in ("loss", "trainable", "batch_norm")}
        return edgeinfer.Trainer(self.folder / "model.onnx", optimizer=optimizer, **(options | changes))

    def named(self, kind):
        return {key.split("/", 1)[1]: array for key, array in self.expected.items() if key.startswith(kind + "/")}


@pytest.mark.parametrize("folder", TRAINING_CASES)
def test_matches_pytorch(folder, tmp_path):
    case = Case(folder)
    trainer, tolerance = case.trainer(), case.settings["tolerance"]
    gradients, wanted = trainer.gradients(*case.batches[0]), case.named("gradient")
    assert gradients.keys() == wanted.keys()
    scale = max(np.abs(gradient).max() for gradient in wanted.values())
    for name, gradient in wanted.items():
        np.testing.assert_allclose(gradients[name], gradient, rtol=0, atol=tolerance["gradient"] * scale, err_msg=name)

    losses = [trainer.step(*batch) for batch in case.batches]
    np.testing.assert_allclose(losses, case.expected["loss"], rtol=tolerance["loss"])
    trainer.export(tmp_path / "trained.onnx")
    onnx.checker.check_model(tmp_path / "trained.onnx", full_check=True)
    saved = {t.name: numpy_helper.to_array(t) for t in onnx.load(tmp_path / "trained.onnx").graph.initializer}
    weights, wanted = trainer.weights(), case.named("weight")
    for name, initial in case.initial.items():
        allowed = tolerance["weight"] * np.abs(wanted.get(name, initial) - initial).max()
        np.testing.assert_allclose(saved[name], wanted.get(name, initial), rtol=0, atol=allowed, err_msg=name)
    for name in wanted:
        np.testing.assert_array_equal(weights[name], saved[name])

    inputs = case.batches[0][0]
    ours = edgeinfer.InferenceSession(tmp_path / "trained.onnx").run(None, inputs)[0]
    np.testing.assert_allclose(ours, judge(tmp_path / "trained.onnx").run(None, inputs)[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("folder", [case for case in TRAINING_CASES if case.id != "partly_frozen"])
def test_learned_weights_are_found_without_names(folder):
    case = Case(folder)
    assert sorted(case.trainer(trainable=None).gradients(*case.batches[0])) == sorted(case.settings["trainable"])


@pytest.mark.parametrize("folder", TRAINING_CASES)
def test_resuming_on_other_threads_gives_the_same_bits(folder, tmp_path):
    case = Case(folder)
    unbroken, broken = case.trainer(threads=1), case.trainer(threads=2)
    for step, batch in enumerate(case.batches):
        if step == 2:
            broken.save_checkpoint(tmp_path / "checkpoint")
            broken = edgeinfer.Trainer.resume(tmp_path / "checkpoint", threads=3)
        assert broken.step(*batch) == unbroken.step(*batch)
    np.testing.assert_equal(broken.weights(), unbroken.weights())
