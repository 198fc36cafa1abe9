"""ONNX Runtime's exceptions, and all else that `edgeinfer` has."""

from typing import Any

import edgeinfer
from edgeinfer._errors import (
    Error,
    Fail,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    NotImplemented,
    RuntimeException,
)

_NEVER_RAISED = [
    "DeviceReset",
    "EPFail",
    "EngineError",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NotFound",
]

__all__ = [
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]
__all__ += _NEVER_RAISED
globals().update({name: type(name, (Error,), {}) for name in _NEVER_RAISED})


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(edgeinfer, name)
