"""Trains model.onnx, a small Conv/MaxPool network, for one epoch of Fashion-MNIST.

usage: python train_digits.py [OUTPUT_FOLDER]
Needs Debian's dataset-fashion-mnist, and no PyTorch. But for its imports, this is a script for ONNX Runtime's training.
"""

import gzip
import sys
from pathlib import Path
from typing import Any

import numpy as np

from edgeinfer import InferenceSession
from edgeinfer.training import artifacts
from edgeinfer.training.api import CheckpointState, Module, Optimizer

DATA = Path("/usr/share/datasets/fashion-mnist")
MODEL = Path(__file__).with_name("model.onnx")
BATCH = 64


def read_split(name: str) -> tuple[Any, Any]:
    def read(kind: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((DATA / f"{name}-{kind}-ubyte.gz").read_bytes()), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8).astype(np.int32)


def normalized(pictures: Any) -> Any:
    return (pictures.astype(np.float32) / 255 - 0.286) / 0.353  # The training set's mean and deviation.


def main(folder: Path) -> None:
    artifacts.generate_artifacts(
        str(MODEL),
        requires_grad=[f"{layer}.{kind}" for layer in (0, 3, 7, 9) for kind in ("weight", "bias")],
        loss=artifacts.LossType.CrossEntropyLoss,
        optimizer=artifacts.OptimType.AdamW,
        artifact_directory=folder,
    )
    state = CheckpointState.load_checkpoint(folder / "checkpoint")
    module = Module(folder / "training_model.onnx", state, folder / "eval_model.onnx")
    optimizer = Optimizer(folder / "optimizer_model.onnx", module)

    pictures, labels = read_split("train")
    order = np.random.default_rng(0).permutation(len(labels))
    for step, first in enumerate(range(0, len(order), BATCH)):
        rows = order[first : first + BATCH]
        loss = module(normalized(pictures[rows]), labels[rows])
        optimizer.step()
        module.lazy_reset_grad()
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.3f}")
    module.export_model_for_inferencing(folder / "trained.onnx", ["output-0"])

    session = InferenceSession(folder / "trained.onnx")
    pictures, labels = read_split("t10k")
    scores = [session.run(None, {"input-0": normalized(part)})[0] for part in np.array_split(pictures, 100)]
    print(f"test accuracy: {np.mean(np.concatenate(scores).argmax(1) == labels):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "trained"))
