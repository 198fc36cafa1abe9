"""Exports the benchmark's models: classifiers, a transformer encoder, a detector and a U-Net, with seeded weights.

usage: make_models.py FOLDER
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
from onnxruntime import quantization
from torch import nn

CLASSIFIERS = ["mobilenet_v2", "mobilenet_v3_small", "squeezenet1_1", "shufflenet_v2_x1_0", "resnet18"]
ALSO_DYNAMIC = ["mobilenet_v2", "resnet18"]


def export(path: Path, model: nn.Module, example: torch.Tensor, dynamic: bool = False) -> None:
    axes = {"input": {0: "batch", 2: "height", 3: "width"}, "output": {0: "batch"}} if dynamic else None
    names = {"input_names": ["input"], "output_names": ["output"]}
    torch.onnx.export(model.eval(), (example,), path, **names, dynamic_axes=axes, opset_version=17, dynamo=False)


def settled(model: nn.Module, side: int) -> nn.Module:
    """With batch-norm statistics taken from noise, so that activations neither vanish nor blow up."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(4, 3, side, side))
    return model


def detector() -> nn.Module:
    """YOLOv8 nano, with the decoding of its boxes."""
    with tempfile.TemporaryDirectory() as settings:
        os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=settings)  # Read on import. It then reports nothing.
        from ultralytics.nn.tasks import DetectionModel

        torch.manual_seed(0)
        network = DetectionModel("yolov8n.yaml", verbose=False)
    head = network.model[-1]
    head.export, head.format = True, "onnx"
    return network


def two_convolutions(before: int, after: int) -> nn.Module:
    steps = [(nn.Conv2d(n, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU()) for n in (before, after)]
    return nn.Sequential(*steps[0], *steps[1])


class UNetLevel(nn.Module):
    """One resolution of a U-Net, around the lower ones (Ronneberger and others, 2015)."""

    def __init__(self, before: int, width: int, levels_below: int) -> None:
        super().__init__()
        self.down = two_convolutions(before, width)
        below = (
            UNetLevel(width, 2 * width, levels_below - 1) if levels_below > 1 else two_convolutions(width, 2 * width)
        )
        self.detour = nn.Sequential(nn.MaxPool2d(2), below, nn.ConvTranspose2d(2 * width, width, 2, stride=2))
        self.up = two_convolutions(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.detour(x)], 1))


class Noise(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        generator = np.random.default_rng(0)
        self.batches = iter([{"input": generator.standard_normal((1, 3, 224, 224), np.float32)} for _ in range(4)])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.batches, None)


def main(folder: Path) -> None:
    warnings.filterwarnings("ignore")
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    for name in CLASSIFIERS:
        torch.manual_seed(0)
        model = settled(getattr(torchvision.models, name)(weights=None), 224)
        export(folder / f"{name}.onnx", model, torch.randn(1, 3, 224, 224))
        if name in ALSO_DYNAMIC:
            export(folder / f"{name}_dynamic.onnx", model, torch.randn(1, 3, 224, 224), dynamic=True)

    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu", batch_first=True) for _ in range(6)]
    export(folder / "encoder_6x384.onnx", nn.Sequential(*layers), torch.randn(1, 128, 384))
    export(folder / "yolov8n_320.onnx", settled(detector(), 320), torch.randn(1, 3, 320, 320))
    torch.manual_seed(0)
    unet = nn.Sequential(UNetLevel(3, 16, 4), nn.Conv2d(16, 2, 1))
    export(folder / "unet_160.onnx", settled(unet, 160), torch.randn(1, 3, 160, 160))
    quantization.quantize_static(
        folder / "mobilenet_v2.onnx",
        folder / "mobilenet_v2_qdq.onnx",
        Noise(),
        per_channel=True,
        quant_format=quantization.QuantFormat.QDQ,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
