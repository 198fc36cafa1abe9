"""Prepares a model for `edgeinfer.training.api`.

The checkpoint holds everything: the model, the loss and the optimizer. The other files are there for scripts that name
them. Each is the model for inference.
"""

from __future__ import annotations

import json
import os
from enum import Enum
from pathlib import Path
from typing import Any

from .. import _c, _c_train
from .._c_train import TrainerHandle
from .._errors import Error, InvalidArgument
from .._source import ModelLike, encode_path


class LossType(Enum):
    MSELoss = 1
    CrossEntropyLoss = 2
    BCEWithLogitsLoss = 3
    L1Loss = 4


class OptimType(Enum):
    AdamW = 1
    SGD = 2


_LOSS_NAMES = {
    LossType.MSELoss: "mse",
    LossType.CrossEntropyLoss: "cross_entropy",
    LossType.BCEWithLogitsLoss: "bce_with_logits",
    LossType.L1Loss: "l1",
    None: None,
}


def _with_first_output(model: Any, names: list[str]) -> Any:
    import onnx  # Only this option needs it.

    if len(names) != 1:
        raise InvalidArgument(f"each loss takes one output of the model, but loss_input_names is {names}")
    proto = (
        onnx.load(model) if isinstance(model, (str, os.PathLike)) else onnx.load_from_string(model.SerializeToString())
    )
    if all(output.name != names[0] for output in proto.graph.output):
        proto.graph.output.add(name=names[0])
    proto.graph.output.sort(key=lambda output: output.name != names[0])
    return proto


def generate_artifacts(
    model: ModelLike,
    requires_grad: list[str] | None = None,
    frozen_params: list[str] | None = None,
    loss: LossType | None = None,
    optimizer: OptimType | None = None,
    artifact_directory: str | bytes | os.PathLike[str] | None = None,
    prefix: str = "",
    ort_format: bool = False,
    custom_op_library: Any = None,
    additional_output_names: list[str] | None = None,
    nominal_checkpoint: bool = False,
    loss_input_names: list[str] | None = None,
) -> None:
    """Writes training_model.onnx, eval_model.onnx, checkpoint and, with an optimizer, optimizer_model.onnx."""
    if not (loss is None or isinstance(loss, LossType)):
        raise InvalidArgument(f"the loss must be a LossType, or None if the model computes it, but is {loss!r}")
    if not (optimizer is None or isinstance(optimizer, OptimType)):
        raise TypeError(f"the optimizer must be an OptimType or None, but is {optimizer!r}")
    if ort_format or custom_op_library is not None:
        raise Error("edgeinfer has neither the ORT format nor custom operator libraries; leave these options out")
    frozen = list(frozen_params or [])
    if both := sorted(set(requires_grad or []) & set(frozen)):
        raise InvalidArgument(f"{both} cannot be both frozen and trained")
    if loss_input_names:
        model = _with_first_output(model, loss_input_names)

    config = _c_train.default_config(_c_train.SGD if optimizer is OptimType.SGD else _c_train.ORT_ADAMW)
    config.loss, config.batch_norm = _c_train.LOSSES[_LOSS_NAMES[loss]], _c_train.BATCH_NORM_MODES["as_exported"]
    core = TrainerHandle.create(model, config, requires_grad, additional_output_names, threads=1)

    trainable = [name for name in core.names[_c_train.GRADIENTS] if name not in frozen]
    if trainable != core.names[_c_train.GRADIENTS]:
        core = TrainerHandle.create(model, config, trainable, additional_output_names, threads=1)
    core.checked("set_notes", _c.encode(json.dumps({"frozen": frozen, "properties": {}})))

    folder = Path(os.fsdecode(artifact_directory or "."))
    folder.mkdir(parents=True, exist_ok=True)
    for name in ["training_model.onnx", "eval_model.onnx", *(["optimizer_model.onnx"] if optimizer else [])]:
        core.export(folder / (prefix + name))
    for name in ["checkpoint", *(["nominal_checkpoint"] if nominal_checkpoint else [])]:
        core.checked("save_checkpoint", encode_path(folder / (prefix + name)), 0)
