"""Runs and optimizes ONNX models. `import edgeinfer as ort` stands in for onnxruntime."""

from . import _c
from ._config import checked_size as _checked_size
from ._errors import Cancelled, Error, InvalidArgument, Mismatch, OutOfMemory, TimedOut
from ._model import ModelMetadata, NodeArg
from ._optimize import optimize, simplify
from ._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from ._pass_names import get_available_passes
from ._providers import get_available_providers, get_device
from ._session import InferenceSession

__version__: str = _c.decode(_c.version())

__all__ = [
    "Cancelled",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "Mismatch",
    "ModelMetadata",
    "NodeArg",
    "OutOfMemory",
    "RunOptions",
    "SessionOptions",
    "TimedOut",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_passes",
    "get_available_providers",
    "get_device",
    "limit_memory",
    "optimize",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "simplify",
]

get_all_providers = get_available_providers


def limit_memory(size: int) -> None:
    """Limits the tensors and weights of all sessions together, in bytes. 0 restores the default."""
    _c.check(_c.limit_memory(_checked_size(size, "the memory limit")))


def disable_telemetry_events() -> None:
    """Without effect: edgeinfer sends nothing anywhere."""


def set_default_logger_severity(level: int) -> None:
    """Without effect: the library never logs."""


set_default_logger_verbosity = set_default_logger_severity
