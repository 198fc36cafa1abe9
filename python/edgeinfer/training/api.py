"""CheckpointState, Module, Optimizer and LinearLRScheduler, as ONNX Runtime 1.19.2 has them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _c, _c_train
from .._c_train import TrainerHandle
from .._errors import Error, InvalidArgument
from .._source import Path, encode_path

__all__ = ["CheckpointState", "LinearLRScheduler", "Module", "Optimizer"]


def _require_file(path: Path) -> None:
    if not os.path.isfile(path):
        raise Error(f"{os.fspath(path)}: there is no such file; make it with artifacts.generate_artifacts()")


def _array_of(value: Any) -> Any:
    """An OrtValue's elements, or anything else as it is."""
    return value.numpy() if hasattr(value, "numpy") and not hasattr(value, "__array__") else value


class Parameter:
    def __init__(self, core: TrainerHandle, index: int) -> None:
        self._core, self._index = core, index
        self.name: str = core.names[_c_train.WEIGHTS][index]
        self.requires_grad = index < len(core.names[_c_train.GRADIENTS])

    @property
    def data(self) -> Any:
        """A copy. Assign to it to change the parameter."""
        return self._core.read(_c_train.WEIGHTS, self._index)

    @data.setter
    def data(self, value: Any) -> None:
        self._core.write(_c_train.WEIGHTS, self._index, value)

    @property
    def grad(self) -> Any:
        return self._core.read(_c_train.GRADIENTS, self._index) if self.requires_grad else None

    def __repr__(self) -> str:
        return f"Parameter(name={self.name}, requires_grad={self.requires_grad})"


class _Pairs(dict[str, Any]):
    """A dict that iterates over names and values together."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items())


class Properties(_Pairs):
    def __setitem__(self, name: str, value: float | str) -> None:
        if not isinstance(value, (int, float, str, np.integer, np.floating)):
            raise TypeError(f"a property must be an int, a float or a str, not {type(value).__name__}")
        super().__setitem__(name, value.item() if isinstance(value, np.generic) else value)


class Parameters(_Pairs):
    def __setitem__(self, name: str, value: Any) -> None:
        self[name].data = value


class CheckpointState:
    """The parameters, the optimizer's state, and properties of the caller's."""

    def __init__(self, core: TrainerHandle) -> None:
        self._core = core
        try:
            notes = json.loads(core.call("notes"))
        except ValueError:  # Another tool's, or none.
            notes = {}
        self._frozen: list[str] = notes.get("frozen", [])
        self.properties = Properties(notes.get("properties", {}))
        shown = {*core.names[_c_train.GRADIENTS], *self._frozen}
        weights = enumerate(core.names[_c_train.WEIGHTS])
        self.parameters = Parameters((name, Parameter(core, index)) for index, name in weights if name in shown)

    @classmethod
    def load_checkpoint(cls, checkpoint_uri: Path) -> CheckpointState:
        return cls(TrainerHandle.resume(checkpoint_uri))

    @classmethod
    def save_checkpoint(
        cls, state: CheckpointState, checkpoint_uri: Path, include_optimizer_state: bool = False
    ) -> None:
        notes = {"frozen": state._frozen, "properties": dict(state.properties.items())}
        state._core.checked("set_notes", _c.encode(json.dumps(notes)))
        state._core.checked("save_checkpoint", encode_path(checkpoint_uri), bool(include_optimizer_state))


class _ParameterBuffer(np.ndarray):  # type: ignore[type-arg]
    """An array that also answers as an OrtValue does."""

    def numpy(self) -> Any:
        return np.asarray(self)


class Module:
    """Called with the model's inputs and then the target, it gives the loss, and any additional outputs."""

    def __init__(
        self,
        train_model_uri: Path,
        state: CheckpointState,
        eval_model_uri: Path | None = None,
        device: str = "cpu",
        session_options: Any = None,
    ) -> None:
        if device.split(":")[0] != "cpu":
            raise InvalidArgument(f"edgeinfer trains only on the device 'cpu', not on {device!r}")
        for path in filter(None, (train_model_uri, eval_model_uri)):
            _require_file(path)
        self.training = True
        self._state, self._core = state, state._core
        self._resets_gradients = False
        if session_options is not None:
            self._core.set_threads(session_options.intra_op_num_threads)

    def __call__(self, *user_inputs: Any) -> Any:
        names = self.input_names()
        if len(user_inputs) != len(names):
            raise InvalidArgument(f"the inputs are {names}, but {len(user_inputs)} were given")
        arrays = [_array_of(value) for value in user_inputs]
        count = len(self._core.names[_c_train.INPUTS])
        with self._core.lock:
            if self.training and self._resets_gradients:
                self._core.call("reset_gradients")
                self._resets_gradients = False
            kind = _c_train.ACCUMULATE if self.training else _c_train.EVALUATE
            loss = np.array(self._core.run(kind, arrays[:count], arrays[-1]), np.float32)
            others = [self._core.read(_c_train.REPORTED, k) for k in range(len(self._core.names[_c_train.REPORTED]))]
        return (loss, *others) if others else loss

    def train(self, mode: bool = True) -> Module:
        self.training = mode
        return self

    def eval(self) -> Module:
        return self.train(False)

    def lazy_reset_grad(self) -> None:
        """The next training call starts the gradients anew, instead of adding to them."""
        self._resets_gradients = True

    def _parameters(self, trainable_only: bool) -> list[Parameter]:
        return [
            parameter for parameter in self._state.parameters.values() if parameter.requires_grad or not trainable_only
        ]

    def get_contiguous_parameters(self, trainable_only: bool = False) -> Any:
        parts = [parameter.data.ravel() for parameter in self._parameters(trainable_only)]
        return np.concatenate(parts).view(_ParameterBuffer)

    def get_parameters_size(self, trainable_only: bool = True) -> int:
        return sum(parameter.data.size for parameter in self._parameters(trainable_only))

    def copy_buffer_to_parameters(self, buffer: Any, trainable_only: bool = True) -> None:
        rest, needed = np.asarray(_array_of(buffer)).ravel(), self.get_parameters_size(trainable_only)
        if rest.size != needed:
            raise InvalidArgument(f"the parameters have {needed} elements, but the buffer has {rest.size}")
        for parameter in self._parameters(trainable_only):
            old = parameter.data
            parameter.data, rest = rest[: old.size].reshape(old.shape), rest[old.size :]

    def export_model_for_inferencing(self, inference_model_uri: Path, graph_output_names: list[str]) -> None:
        self._core.export(inference_model_uri, graph_output_names)

    def input_names(self) -> list[str]:
        has_labels = self._core.config().loss == _c_train.LOSSES["cross_entropy"]
        return self._core.names[_c_train.INPUTS] + (["labels"] if has_labels else self._core.names[_c_train.TARGET])

    def output_names(self) -> list[str]:
        return ["loss", *self._core.names[_c_train.REPORTED]]


class Optimizer:
    def __init__(self, optimizer_uri: Path, module: Module) -> None:
        _require_file(optimizer_uri)
        self._core = module._core

    def step(self) -> None:
        self._core.checked("update")

    def set_learning_rate(self, learning_rate: float) -> None:
        self._core.checked("set_learning_rate", learning_rate)

    def get_learning_rate(self) -> float:
        return float(self._core.config().learning_rate)


class LinearLRScheduler:
    """Raises the learning rate from 0 to `initial_lr` during the warm-up, and then lowers it to 0."""

    def __init__(self, optimizer: Optimizer, warmup_step_count: int, total_step_count: int, initial_lr: float) -> None:
        # ONNX Runtime 1.19.2 mixes up the two counts, so scripts that worked as intended give them in either order.
        self._warmup, self._total = sorted((warmup_step_count, total_step_count))
        self._optimizer, self._peak = optimizer, initial_lr
        self.step()

    def step(self) -> None:
        done = self._optimizer._core.call("step_count")
        falling = max(0, self._total - done) / max(1, self._total - self._warmup)
        self._optimizer.set_learning_rate(self._peak * (done / self._warmup if done < self._warmup else falling))
