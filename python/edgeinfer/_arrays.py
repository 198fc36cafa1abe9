"""Between what callers pass and the dense arrays, and the ei_values, that the library takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ctypes import addressof, byref, c_char, c_void_p
from typing import Any

import numpy as np

from . import _c
from ._model import Port
from ._types import CODE_OF_DTYPE, DTYPE_OF_CODE, onnx_name

_NO_BYTES = c_char * 0


def address(array: Any) -> int:
    # Several times as quick as array.ctypes, but only for what is writable.
    return addressof(_NO_BYTES.from_buffer(array)) if array.flags.writeable else array.ctypes.data


class Memory:
    """For np.asarray(): elements at an address, which stay valid while `owner` lives."""

    def __init__(self, pointer: int, shape: Sequence[int], dtype: Any, owner: object = None) -> None:
        self.__array_interface__ = {"version": 3, "data": (pointer, False), "shape": tuple(shape), "typestr": dtype.str}
        self._owner = owner


def _as_array(value: Any, declared_type: int) -> Any:
    """An array keeps its type, which must be the input's. Lists and Python numbers take the input's."""
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if declared_type == _c.TYPE_STRING:
        return np.asarray(value, object)
    found, dtype = np.asarray(value), DTYPE_OF_CODE.get(declared_type)
    if dtype is None or found.dtype.kind not in "biuf":
        return found
    with np.errstate(invalid="ignore"):
        converted = found.astype(dtype)
    if dtype.kind != "f" and not np.array_equal(converted, found):
        raise ValueError(f"{dtype} cannot hold these values")
    return converted


def _joined_strings(array: Any) -> bytes:
    parts = []
    for item in array.flat:
        if not isinstance(item, (str, bytes)):
            raise ValueError(f"it must hold numbers or strings, but holds {type(item).__name__}")
        parts.append(_c.encode(item) if isinstance(item, str) else item)
        if b"\0" in parts[-1]:
            raise ValueError(f"the string {item!r} holds a NUL")
    return b"\0".join([*parts, b""])


def dense(value: Any, declared_type: int) -> tuple[Any, int, bytes]:
    """A dense array in native byte order, its type, and its bytes if it holds strings."""
    array = _as_array(value, declared_type)
    if array.ndim > _c.MAX_RANK:
        raise ValueError(f"rank {array.ndim} is above the limit of {_c.MAX_RANK}")
    if array.dtype.kind in "OSUT":
        return array, _c.TYPE_STRING, _joined_strings(array)
    native = array.dtype.newbyteorder("=")
    if native not in CODE_OF_DTYPE:
        raise ValueError(f"it must be {onnx_name(declared_type)}, but is {array.dtype}, which cannot be passed")
    return array.astype(native, order="C", copy=False), CODE_OF_DTYPE[native], b""


def _tensor_info(array: Any, code: int) -> Any:
    info = _c.TensorInfo(type=code, rank=array.ndim)
    info.dims[: array.ndim] = array.shape
    return byref(info)


def borrowed(array: Any, code: int) -> _c.Handle:
    """An ei_value over a dense array, which it keeps alive."""
    value = _c.Handle(_c.value_free, _c.value_borrow, _tensor_info(array, code), address(array), array.nbytes)
    value.keeps = array
    return value


def tensor_value(value: Any, declared_type: int) -> _c.Handle:
    array, code, strings = dense(value, declared_type)
    if code != _c.TYPE_STRING:
        return borrowed(array, code)
    return _c.Handle(_c.value_free, _c.value_copy, _tensor_info(array, code), strings, len(strings))


def value_for(port: Port, value: Any) -> _c.Handle:
    """An ei_value of an array, of a list of arrays for a sequence, or of a dictionary for a map."""
    if port.key_type:
        if not isinstance(value, Mapping):
            raise TypeError(f"it is a map, so it takes a dictionary, not {type(value).__name__}")
        items = [tensor_value(list(value), port.key_type), tensor_value(list(value.values()), port.type)]
    elif port.is_sequence:
        if not isinstance(value, (list, tuple)):
            raise TypeError(f"it is a sequence, so it takes a list of arrays, not {type(value).__name__}")
        items = [tensor_value(item, port.type) for item in value]
    else:
        return tensor_value(value, port.type)
    pointers = (c_void_p * len(items))(*(item._as_parameter_ for item in items))
    return _c.Handle(_c.value_free, _c.value_sequence, pointers, len(items))
