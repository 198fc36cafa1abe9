"""Exports the benchmark's models: torchvision architectures and a transformer encoder, with seeded weights.

usage: make_models.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
from onnxruntime import quantization

CLASSIFIERS = ["mobilenet_v2", "mobilenet_v3_small", "squeezenet1_1", "shufflenet_v2_x1_0", "resnet18"]
ALSO_DYNAMIC = ["mobilenet_v2", "resnet18"]


def export(path: Path, model: torch.nn.Module, example: torch.Tensor, dynamic: bool = False) -> None:
    axes = {"input": {0: "batch", 2: "height", 3: "width"}, "output": {0: "batch"}} if dynamic else None
    names = {"input_names": ["input"], "output_names": ["output"]}
    torch.onnx.export(model.eval(), (example,), path, **names, dynamic_axes=axes, opset_version=17, dynamo=False)


def classifier(name: str) -> torch.nn.Module:
    """With batch-norm statistics taken from noise, so that activations neither vanish nor blow up."""
    torch.manual_seed(0)
    model = getattr(torchvision.models, name)(weights=None).train()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        model(torch.randn(4, 3, 224, 224))
    return model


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
        model = classifier(name)
        export(folder / f"{name}.onnx", model, torch.randn(1, 3, 224, 224))
        if name in ALSO_DYNAMIC:
            export(folder / f"{name}_dynamic.onnx", model, torch.randn(1, 3, 224, 224), dynamic=True)

    torch.manual_seed(0)
    layers = [torch.nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu", batch_first=True) for _ in range(6)]
    export(folder / "encoder_6x384.onnx", torch.nn.Sequential(*layers), torch.randn(1, 128, 384))
    quantization.quantize_static(
        folder / "mobilenet_v2.onnx",
        folder / "mobilenet_v2_qdq.onnx",
        Noise(),
        per_channel=True,
        quant_format=quantization.QuantFormat.QDQ,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
