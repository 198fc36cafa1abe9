"""A model's bytes, from whatever the caller has."""

from __future__ import annotations

import ctypes
import os
from typing import Protocol, Union

from . import _c
from ._errors import InvalidArgument


class ModelProtoLike(Protocol):
    def SerializeToString(self) -> bytes: ...


Path = Union[str, "os.PathLike[str]"]
ModelLike = Union[Path, bytes, bytearray, memoryview, ModelProtoLike]


def is_path(model: object) -> bool:
    return isinstance(model, (str, os.PathLike))


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidArgument(f"the path {path!r} holds a NUL")
    return encoded


def open_source(model: ModelLike) -> _c.Handle:
    if isinstance(model, (str, os.PathLike)):
        return _c.Handle(_c.source_free, _c.source_from_file, encode_path(model))
    if isinstance(model, (bytes, bytearray, memoryview)):
        content = bytes(model)
    elif hasattr(model, "SerializeToString"):
        content = model.SerializeToString()
    else:
        raise TypeError(f"the model must be a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
    return _c.Handle(_c.source_free, _c.source_from_memory, content, len(content))


def bytes_of(source: _c.Handle) -> bytes:
    return ctypes.string_at(_c.source_bytes(source), _c.source_size(source))
