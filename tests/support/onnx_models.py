"""Small models in ONNX's text syntax, and ONNX Runtime as the judge."""

import numpy as np
import onnxruntime

import onnx
from onnx import numpy_helper

onnxruntime.set_default_logger_severity(4)


def save_model(path, text, opsets='"" : 17', weights=None):
    model = onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{opsets}]>\n{text}")
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in (weights or {}).items())
    onnx.save(model, path)
    return path


def operators_in(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def judge(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def outputs_of(edgeinfer, model, inputs, *flags):
    folder = model.parent
    np.savez(folder / "inputs.npz", **inputs)
    edgeinfer("run", model, folder / "inputs.npz", "-o", folder / "outputs.npz", *flags)
    return list(np.load(folder / "outputs.npz").values())


def random_floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
