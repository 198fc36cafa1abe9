"""Classifies a garment from Python, and saves the optimized model. With onnxruntime, only the import would differ.

usage: classify.py MODEL PICTURE.pgm OPTIMIZED.onnx
"""

import sys
from pathlib import Path

import numpy as np

import edgeinfer as ort

if len(sys.argv) != 4:
    sys.exit(__doc__)
model, picture, optimized = sys.argv[1:]

options = ort.SessionOptions()
options.optimized_model_filepath = optimized
session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])

header, _, grey = Path(picture).read_bytes().partition(b"255\n")
if header.split() != [b"P5", b"28", b"28"]:
    sys.exit(f"{picture}: cannot read it as a binary PGM picture of 28x28")
pixels = np.frombuffer(grey, np.uint8).reshape(1, 1, 28, 28).astype(np.float32) / 255

(scores,) = session.run(None, {session.get_inputs()[0].name: pixels})
print(f"class {scores.argmax()}, score {scores.max():.3f}")
