"""Trains an ONNX model. docs/training.md is the manual."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _c, _c_train
from ._c_train import TrainerHandle
from ._errors import InvalidArgument
from ._source import ModelLike, Path, encode_path


@dataclass(frozen=True)
class AdamW:
    """As torch.optim.AdamW."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 1e-2


@dataclass(frozen=True)
class SGD:
    """As torch.optim.SGD."""

    lr: float = 1e-3
    momentum: float = 0.0
    weight_decay: float = 0.0


@dataclass(frozen=True)
class Schedule:
    """The learning rate rises evenly for `warmup_steps`, and then falls to 0 at `total_steps`.

    `decay` is "cosine", "linear" or "none". Without `total_steps` the rate does not fall.
    """

    warmup_steps: int = 0
    total_steps: int = 0
    decay: str = "cosine"


def _choice(option: str, choices: Mapping[Any, int], value: Any) -> int:
    if value not in choices:
        raise InvalidArgument(f"{option} must be one of {', '.join(map(repr, choices))}, but is {value!r}")
    return choices[value]


def _config_for(optimizer: AdamW | SGD) -> _c.TrainConfig:
    if isinstance(optimizer, AdamW):
        config = _c_train.default_config(_c_train.ADAMW)
        config.beta1, config.beta2 = optimizer.betas
        config.epsilon = optimizer.eps
    elif isinstance(optimizer, SGD):
        config = _c_train.default_config(_c_train.SGD)
        config.momentum = optimizer.momentum
    else:
        raise TypeError(f"the optimizer must be an edgeinfer.AdamW or an edgeinfer.SGD, not {optimizer!r}")
    config.learning_rate, config.weight_decay = optimizer.lr, optimizer.weight_decay
    return config


class Trainer:
    """A model's weights and its optimizer's state. A call that fails changes neither.

    `loss` is "cross_entropy", "mse", "bce_with_logits" or "l1", of the model's first output; or None if that output is
    the loss. `trainable` names initializers, and None stands for all that look learned. `batch_norm` is "frozen",
    "train" or "as_exported". `max_gradient_norm` clips the gradients, and `seed` decides Dropout's masks.
    """

    def __init__(
        self,
        model: ModelLike,
        loss: str | None = "cross_entropy",
        optimizer: AdamW | SGD | None = None,
        trainable: Iterable[str] | None = None,
        batch_norm: str = "frozen",
        threads: int = 0,
        *,
        max_gradient_norm: float | None = None,
        schedule: Schedule | None = None,
        seed: int = 0,
    ) -> None:
        config = _config_for(AdamW() if optimizer is None else optimizer)
        config.loss = _choice("loss", _c_train.LOSSES, loss)
        config.batch_norm = _choice("batch_norm", _c_train.BATCH_NORM_MODES, batch_norm)
        config.max_gradient_norm, config.seed = max_gradient_norm or 0, seed
        if schedule is not None:
            decay = _choice("decay", _c_train.DECAYS, schedule.decay)
            config.warmup_steps, config.total_steps = schedule.warmup_steps, schedule.total_steps
            config.decay = decay if schedule.total_steps else 0
        self._core = TrainerHandle.create(model, config, trainable, threads=threads)

    @classmethod
    def resume(cls, path: Path, threads: int = 0) -> Trainer:
        """Goes on from a checkpoint, exactly as the trainer that saved it would have."""
        trainer = cls.__new__(cls)
        trainer._core = TrainerHandle.resume(path, threads)
        return trainer

    @property
    def steps(self) -> int:
        """How many updates there have been."""
        return int(self._core.call("step_count"))

    @property
    def learning_rate(self) -> float:
        """Before the schedule scales it. It may be set."""
        return float(self._core.config().learning_rate)

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self._core.checked("set_learning_rate", rate)

    def step(self, inputs: Mapping[str, Any], target: Any = None) -> float:
        """Learns from one batch, and returns its loss before the update."""
        return self._run(_c_train.STEP, inputs, target)

    def evaluate(self, inputs: Mapping[str, Any], target: Any = None) -> float:
        """The loss in inference mode. It changes nothing."""
        return self._run(_c_train.EVALUATE, inputs, target)

    def gradients(self, inputs: Mapping[str, Any], target: Any = None) -> dict[str, Any]:
        """By initializer name, before clipping and without weight decay. It changes nothing."""
        with self._core.lock:
            self._run(_c_train.COMPUTE_GRADIENTS, inputs, target)
            return self._core.read_all(_c_train.GRADIENTS)

    def weights(self) -> dict[str, Any]:
        """Copies of the trainable weights, and of BatchNormalization's statistics."""
        with self._core.lock:
            names = self._core.names[_c_train.GRADIENTS]
            trainable = {name: self._core.read(_c_train.WEIGHTS, index) for index, name in enumerate(names)}
            return trainable | self._core.read_all(_c_train.STATISTICS)

    def save_checkpoint(self, path: Path) -> None:
        """Writes all that `resume` needs, the model included. A failure leaves any old file whole."""
        self._core.checked("save_checkpoint", encode_path(path), 1)

    def export(self, path: Path) -> None:
        """Saves the model with its present weights, as standard ONNX for inference."""
        self._core.export(path)

    def _run(self, kind: int, inputs: Mapping[str, Any], target: Any) -> float:
        names = self._core.names[_c_train.INPUTS]
        if not isinstance(inputs, Mapping):
            raise TypeError(f"the inputs must be a dict with the keys {names}, not {type(inputs).__name__}")
        if set(inputs) != set(names):
            raise InvalidArgument(f"the model's inputs are {names}, but {list(inputs)} were given")
        if (target is None) == bool(self._core.names[_c_train.TARGET]):
            raise InvalidArgument("the target is missing" if target is None else "with loss=None there is no target")
        return self._core.run(kind, [inputs[name] for name in names], target)
