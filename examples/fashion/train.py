"""Trains the bundled classifier, and writes it with its labels, a picture and a test case.

usage: python train.py
Needs torch, onnx and pillow, and Debian's dataset-fashion-mnist.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

import onnx
from onnx import numpy_helper

DATA = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent
LABELS = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"]
EPOCHS = 3
BATCH = 128


def read_split(name: str) -> tuple[torch.Tensor, torch.Tensor]:
    def read(kind: str, header: int) -> torch.Tensor:
        content = gzip.decompress((DATA / f"{name}-{kind}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

    return read("images-idx3", 16).reshape(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    model = nn.Sequential(*stage(1, 8), *stage(8, 16), nn.Flatten(), nn.Linear(16 * 7 * 7, len(LABELS)))
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    return nn.Sequential(*model, nn.Softmax(1)).eval()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = train(*read_split("train"))
    images, labels = read_split("t10k")
    with torch.no_grad():
        scores = model(images)
    print(f"test accuracy: {(scores.argmax(1) == labels).float().mean():.3f}")

    # BatchNormalization stays in the file, so that `edgeinfer optimize` has something to show.
    torch.onnx.export(
        model,
        (images[:1],),
        HERE / "model.onnx",
        input_names=["picture"],
        output_names=["scores"],
        dynamic_axes={"picture": {0: "batch"}, "scores": {0: "batch"}},
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )
    exported = onnx.load(HERE / "model.onnx")
    recipe = {"version": 2, "normalize": "unit", "labels": LABELS}
    onnx.helper.set_model_props(exported, {"edgeinfer.recipe": json.dumps(recipe)})
    onnx.save(exported, HERE / "model.onnx")
    (HERE / "labels.txt").write_text("\n".join(LABELS) + "\n")
    Image.fromarray((images[0, 0] * 255).round().byte().numpy()).save(HERE / "boot.png")
    case = HERE / "test_data_set_0"
    case.mkdir(exist_ok=True)
    for file, name, tensor in (("input_0.pb", "picture", images), ("output_0.pb", "scores", scores)):
        (case / file).write_bytes(numpy_helper.from_array(tensor[:1].numpy(), name).SerializeToString())


if __name__ == "__main__":
    main()
