"""Writes FOLDER/model.onnx in a peer's own format. It is a program of its own, because converters can crash.

usage: convert.py PEER FOLDER PNNX
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import litert_graph
import onnxruntime

import onnx


def for_ncnn(model: Path, scratch: Path, pnnx: Path) -> None:
    """ncnn's int8 needs a calibration of its own, with tools that its wheel lacks. So a quantized model fails later."""
    shutil.copy(model, scratch / "m.onnx")
    shape = ",".join(str(d.dim_value) for d in onnx.load(model).graph.input[0].type.tensor_type.shape.dim)
    subprocess.run([pnnx, "m.onnx", f"inputshape=[{shape}]", "fp16=0"], cwd=scratch, check=True)
    for suffix in ("param", "bin"):
        shutil.move(scratch / f"m.ncnn.{suffix}", model.with_name(f"ncnn.{suffix}"))


def for_mnn(model: Path, scratch: Path, pnnx: Path) -> None:
    import _tools  # The bare binding, since MNN.tools sends usage logs.

    _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(model.with_suffix(".mnn"))])


def for_litert(model: Path, scratch: Path, pnnx: Path) -> None:
    folded = onnx.load(model)
    if not any(node.op_type == "QuantizeLinear" for node in folded.graph.node):  # Shapes must be constants.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(scratch / "folded.onnx")
        # It would spell out HardSwish, which LiteRT has.
        options.add_session_config_entry("session.disable_aot_function_inlining", "1")
        onnxruntime.InferenceSession(str(model), options)
        folded = onnx.load(scratch / "folded.onnx")
    litert_graph.LiteGraph(folded).save(model.with_suffix(".tflite"))


CONVERTERS = {"ncnn": for_ncnn, "mnn": for_mnn, "ai-edge-litert": for_litert}

if __name__ == "__main__":
    model, pnnx = Path(sys.argv[2], "model.onnx").absolute(), Path(sys.argv[3]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # MNN's leaves a file where it runs.
        CONVERTERS[sys.argv[1]](model, Path(folder), pnnx)
