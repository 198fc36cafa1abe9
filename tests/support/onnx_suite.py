"""ONNX's conformance suite, as folders that `edgeinfer test` takes.

The `onnx` package holds its operator cases as programs, so they are written out once, into the cache.
"""

import fcntl
import json
import os
import shutil
import warnings
from pathlib import Path

import numpy as np

import onnx
from onnx import numpy_helper

_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "edgeinfer"
_FOLDER = Path(os.environ.get("EDGEINFER_CACHE", _CACHE)) / f"onnx-suite-{onnx.__version__}"


def _as_proto(value, declared):
    if isinstance(value, onnx.TensorProto):
        return value
    kind = declared.type.WhichOneof("value")
    if kind == "sequence_type":
        return numpy_helper.from_list(value, declared.name)
    if kind == "optional_type":
        return numpy_helper.from_optional(value, declared.name)
    return numpy_helper.from_array(np.asarray(value), declared.name)


def _write(folder):
    from onnx.backend.test.loader import load_model_tests

    shutil.copytree(Path(onnx.__file__).parent / "backend/test/data/simple", folder / "simple")
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    for case in cases:
        root = folder / "node" / case.name
        root.mkdir(parents=True)
        onnx.save(case.model, root / "model.onnx")
        (root / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        for number, values in enumerate(case.data_sets):
            (data := root / f"test_data_set_{number}").mkdir()
            for side, side_values in zip(("input", "output"), values, strict=True):
                for k, (value, declared) in enumerate(zip(side_values, getattr(case.model.graph, side), strict=True)):
                    (data / f"{side}_{k}.pb").write_bytes(_as_proto(value, declared).SerializeToString())


def onnx_suite():
    """The folder that holds node/CASE and simple/CASE."""
    _FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{_FOLDER}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _FOLDER.exists():
            unfinished = Path(f"{_FOLDER}.part")
            shutil.rmtree(unfinished, ignore_errors=True)
            _write(unfinished)
            unfinished.rename(_FOLDER)
    return _FOLDER


def read_values(folder, side, declarations):
    """The arrays, lists of arrays and Nones of one side of a data set."""
    readers = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }
    values = {}
    for k, declared in enumerate(declarations):
        proto, convert = readers[declared.type.WhichOneof("value")]
        values[declared.name] = convert(proto.FromString((folder / f"{side}_{k}.pb").read_bytes()))
    return values


if __name__ == "__main__":
    print(onnx_suite())
