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


def one_node(name, inputs, opset, /, outputs=1, ml_opset=3, **attributes):
    """The first input is fed, and the others are constants."""
    domain, _, op_type = name.rpartition(".")
    names = [f"x{i}" if value is not None else "" for i, value in enumerate(inputs)]
    first = inputs[0]
    if isinstance(first, dict):
        key, value = (8 if isinstance(item, str) else 7 if isinstance(item, int) else 1 for item in [*first.items()][0])
        declared = onnx.helper.make_value_info(
            "x0", onnx.helper.make_map_type_proto(key, onnx.helper.make_tensor_type_proto(value, []))
        )
    else:
        declared = onnx.helper.make_tensor_value_info(
            "x0", onnx.helper.np_dtype_to_tensor_dtype(first.dtype), first.shape
        )
    results = [f"y{k}" for k in range(outputs)]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op_type, names, results, domain=domain, **attributes)],
        "g",
        [declared],
        [onnx.ValueInfoProto(name=name) for name in results],
        [numpy_helper.from_array(np.asarray(v), n) for n, v in zip(names[1:], inputs[1:], strict=True) if n],
    )
    opsets = [
        onnx.helper.make_opsetid(*entry) for entry in [("", opset), ("ai.onnx.ml", ml_opset), ("com.microsoft", 1)]
    ]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)
