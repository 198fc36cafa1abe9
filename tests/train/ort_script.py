"""A script for ONNX Runtime's training API, which prints what it sees as JSON.

usage: ort_script.py PACKAGE FOLDER
ort_script.json holds what it prints with onnxruntime-training-cpu 1.19.2.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

import onnx
from onnx import numpy_helper

TEXT = """<ir_version: 8, opset_import: ["" : 16]>
g (float[N,4] x) => (float[N,3] y) { a = Gemm<transB=1>(x, w1, b1)  h = Tanh(a)  y = Gemm<transB=1>(h, w2, b2) }"""


def wave(*shape, phase):
    return np.sin(np.arange(np.prod(shape)) * 1.7 + phase).reshape(shape).astype(np.float32)


def observe(package, folder, loss, optimizer):
    artifacts, api = (importlib.import_module(f"{package}.training.{name}") for name in ("artifacts", "api"))
    model = onnx.parser.parse_model(TEXT)
    shapes = {"w1": (5, 4), "b1": (5,), "w2": (3, 5), "b2": (3,)}
    model.graph.initializer.extend(numpy_helper.from_array(wave(*s, phase=len(s)), n) for n, s in shapes.items())
    folder.mkdir()
    artifacts.generate_artifacts(
        model,
        requires_grad=["w1", "w2", "b2"],
        frozen_params=["b1"],
        loss=artifacts.LossType[loss],
        optimizer=artifacts.OptimType[optimizer],
        artifact_directory=folder,
        additional_output_names=["y"],
    )
    stamped = onnx.load(folder / "optimizer_model.onnx")
    stamped.ir_version = 8  # ONNX Runtime gives it the installed onnx's version, which it may not read itself.
    onnx.save(stamped, folder / "optimizer_model.onnx")

    def load(checkpoint):
        state = api.CheckpointState.load_checkpoint(folder / checkpoint)
        module = api.Module(folder / "training_model.onnx", state, folder / "eval_model.onnx")
        return state, module, api.Optimizer(folder / "optimizer_model.onnx", module)

    def batch(k):
        labels = np.arange(k, k + 6) % 3
        return wave(6, 4, phase=k), labels if loss == "CrossEntropyLoss" else np.eye(3, dtype=np.float32)[labels]

    state, module, stepper = load("checkpoint")
    seen = {"files": sorted(path.name for path in folder.iterdir()), "inputs": module.input_names()}
    seen["sizes"] = [module.get_parameters_size(True), module.get_parameters_size(False)]
    seen["trained"] = {name: parameter.requires_grad for name, parameter in state.parameters}
    numbers = [stepper.get_learning_rate()]
    # ONNX Runtime takes the two counts in the opposite order to the one that it documents.
    scheduler = api.LinearLRScheduler(stepper, *((6, 2) if package == "onnxruntime" else (2, 6)), 0.1)
    for k in range(5):
        numbers += [stepper.get_learning_rate(), module(*batch(k))[0]]
        if k == 2:  # Without a reset, gradients add up.
            module(*batch(9))
            numbers.append(state.parameters["b2"].grad.copy())
        stepper.step()
        module.lazy_reset_grad()
        scheduler.step()

    state.properties["epoch"] = 3
    api.CheckpointState.save_checkpoint(state, folder / "later", include_optimizer_state=True)
    state, module, stepper = load("later")
    seen["properties"] = dict(iter(state.properties))
    stepper.set_learning_rate(0.05)
    module(*batch(5))
    stepper.step()
    state.parameters["b1"] = np.zeros(5, np.float32)
    module.eval()
    numbers += [*module(*batch(6)), state.parameters["w1"].data]
    module.export_model_for_inferencing(folder / "inference.onnx", ["y"])
    session = importlib.import_module(package).InferenceSession(folder / "inference.onnx")
    numbers.append(session.run(["y"], {"x": batch(7)[0]})[0])
    return seen | {"numbers": [round(float(x), 6) for part in numbers for x in np.ravel(part)]}


def observe_all(package, folder):
    choices = [("CrossEntropyLoss", "AdamW"), ("MSELoss", "SGD"), ("BCEWithLogitsLoss", "AdamW"), ("L1Loss", "SGD")]
    return {loss: observe(package, folder / loss, loss, optimizer) for loss, optimizer in choices}


if __name__ == "__main__":
    print(json.dumps(observe_all(sys.argv[1], Path(sys.argv[2]))))
