"""The networks that are trained, in PyTorch, with seeded weights and data."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from torch import nn

CLASSES = 10
VOCABULARY, TOKENS, WIDTH, HEADS = 30522, 128, 384, 12


def digits() -> Any:
    stages = [layer for sizes in ((1, 10), (10, 20)) for layer in (nn.Conv2d(*sizes, 5), nn.MaxPool2d(2), nn.ReLU())]
    return nn.Sequential(*stages, nn.Flatten(), nn.Linear(320, 50), nn.ReLU(), nn.Linear(50, CLASSES), nn.LogSoftmax(1))


def mobilenet() -> Any:
    net = torchvision.models.mobilenet_v2(num_classes=CLASSES, dropout=0.0)
    # Without statistics that fit the weights, a frozen trunk's activations would vanish.
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 64, 64)], net)
    return net


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x: Any) -> Any:
        query, key, value = (f(x).reshape(-1, TOKENS, HEADS, WIDTH // HEADS).transpose(1, 2) for f in self.projections)
        shares = (query @ key.transpose(2, 3) * (WIDTH // HEADS) ** -0.5).softmax(-1)
        x = self.norm1(x + self.out((shares @ value).transpose(1, 2).reshape(-1, TOKENS, WIDTH)))
        return self.norm2(x + self.mlp(x))


class Encoder(nn.Module):
    """Of MiniLM-L6's size."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.position = nn.Parameter(torch.randn(TOKENS, WIDTH))
        self.layers = nn.Sequential(*(EncoderLayer() for _ in range(6)))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, ids: Any) -> Any:
        return self.head(self.layers(self.embedding(ids) + self.position).mean(1))


@dataclass(frozen=True)
class Workload:
    make: Callable[[], Any]
    shape: tuple[int, ...]
    trained: str = ""  # The start of the trained parameters' names. With one, the rest is frozen and in eval mode.

    def net(self) -> Any:
        torch.manual_seed(0)
        net = self.make().train(not self.trained)
        for name, parameter in net.named_parameters():
            parameter.requires_grad_(name.startswith(self.trained))
        return net

    def save(self, folder: Path) -> None:
        """Writes model.onnx, batch.npz and settings.json."""
        net, random = self.net(), np.random.default_rng(0)
        is_text = len(self.shape) == 2
        x = random.integers(VOCABULARY, size=self.shape) if is_text else random.standard_normal(self.shape, np.float32)
        np.savez(folder / "batch.npz", x=x, target=random.integers(CLASSES, size=len(x)))
        trainable = [name for name, parameter in net.named_parameters() if parameter.requires_grad]
        settings = {"trainable": trainable, "batch_norm": "train" if net.training else "frozen"}
        (folder / "settings.json").write_text(json.dumps(settings))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                net.eval(),
                (torch.from_numpy(x[:1]),),
                folder / "model.onnx",
                input_names=["x"],
                dynamic_axes={"x": {0: "batch"}},
                opset_version=17,
                do_constant_folding=False,
                dynamo=False,
            )


WORKLOADS = {
    "digits": Workload(digits, (64, 1, 28, 28)),
    "mobilenet_full": Workload(mobilenet, (8, 3, 224, 224)),
    "mobilenet_last": Workload(mobilenet, (8, 3, 224, 224), "classifier."),
    "encoder": Workload(Encoder, (8, TOKENS)),
}
