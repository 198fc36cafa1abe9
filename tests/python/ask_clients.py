"""Prints what two packages from PyPI answer with RUNTIME in the place of onnxruntime.

usage: ask_clients.py RUNTIME PICTURE FILE...
"""

import importlib
import json
import sys
from pathlib import Path

runtime, picture, *files = sys.argv[1:]
sys.modules["onnxruntime"] = importlib.import_module(runtime)

import rapidocr  # noqa: E402
from magika import Magika  # noqa: E402

kinds = [(result.output.label, result.score) for result in Magika().identify_paths(files)]
# Naming the models that it ships keeps it from ever downloading any.
models = Path(rapidocr.__path__[0]) / "models"
paths = {f"{stage}.model_path": str(next(models.glob(f"*_{stage.lower()}_*.onnx"))) for stage in ("Det", "Cls", "Rec")}
lines = rapidocr.RapidOCR(params=paths)(picture)
with open("/proc/self/maps") as maps:
    libraries = maps.read()
loaded = [name for name in ("libedgeinfer", "onnxruntime_pybind") if name in libraries]
print(json.dumps({"kinds": kinds, "lines": list(zip(lines.txts, lines.scores, strict=True)), "loaded": loaded}))
