"""One ei_session: NumPy arrays in, and NumPy arrays out."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from ctypes import addressof, byref, c_char, create_string_buffer
from typing import Any

import numpy as np

from . import _c
from ._errors import Error, InvalidArgument
from ._model import Model, Port
from ._options import RunOptions
from ._signals import SignalWatch
from ._types import CODE_OF_DTYPE, DTYPE_OF_CODE, onnx_name

_NO_BYTES = c_char * 0


def _address(array: Any) -> int:
    # Several times as quick as array.ctypes, but only for what is writable.
    return addressof(_NO_BYTES.from_buffer(array)) if array.flags.writeable else array.ctypes.data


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


class Runner:
    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        options = _c.SessionOptions(threads=threads)
        self._handle = _c.Handle(_c.session_free, _c.session_create, model.handle, byref(options))
        self._info = _c.TensorInfo()
        self._info_address = addressof(self._info)
        self._dims = self._info.dims
        self._overridden: list[int] = []
        self._signals = SignalWatch()
        self._watches_signals = False

    def abandon(self) -> None:
        self._handle.abandon()

    def run(self, outputs: Sequence[Port], feed: Mapping[str, Any], options: RunOptions | None) -> list[Any]:
        while self._overridden:
            _c.check(_c.session_set_input(self._handle, self._overridden[-1], None, None, 0))
            self._overridden.pop()
        input_named = self._model.input_named
        for name, value in feed.items():
            self._set_input(input_named[name], value)
        if options is None:
            self._execute(None)
        else:
            with options._governing(self._handle) as fields:
                self._execute(byref(fields))
        return [self._output(port) for port in outputs]

    def _set_input(self, port: Port, value: Any) -> None:
        code = CODE_OF_DTYPE.get(value.dtype) if type(value) is np.ndarray else None
        data: Any
        if code is None or not value.flags.c_contiguous or value.ndim > _c.MAX_RANK:
            try:
                value, code, data = self._converted(value, port)
            except (ValueError, TypeError, OverflowError) as error:
                raise InvalidArgument(f"{self._model.name}: input '{port.name}': {error}") from None
        if code == _c.TYPE_STRING:
            size = len(data)
        else:
            data, size = _address(value), value.nbytes
        info = self._info
        info.type = code
        info.rank = rank = value.ndim
        self._dims[:rank] = value.shape
        if port.has_default:
            self._overridden.append(port.index)
        _c.check(_c.session_set_input(self._handle, port.index, self._info_address, data, size))

    @staticmethod
    def _converted(value: Any, port: Port) -> tuple[Any, int, bytes]:
        """A dense array in native byte order, its type, and its bytes if it holds strings."""
        array = _as_array(value, port.type)
        if array.ndim > _c.MAX_RANK:
            raise ValueError(f"rank {array.ndim} is above the limit of {_c.MAX_RANK}")
        if array.dtype.kind in "OSUT":
            return array, _c.TYPE_STRING, _joined_strings(array)
        native = array.dtype.newbyteorder("=")
        if native not in CODE_OF_DTYPE:
            raise ValueError(f"it must be {onnx_name(port.type)}, but is {array.dtype}, which cannot be passed")
        return array.astype(native, order="C", copy=False), CODE_OF_DTYPE[native], b""

    def _execute(self, options: Any) -> None:
        # Only the main thread runs handlers, so no other need stop for the GIL.
        on_main_thread = threading.get_ident() == threading.main_thread().ident
        if on_main_thread != self._watches_signals:
            _c.session_set_poll(self._handle, self._signals.poll if on_main_thread else None, None)
            self._watches_signals = on_main_thread
        self._signals.raised.clear()
        status = _c.session_run(self._handle, options)
        if self._signals.raised:
            raise self._signals.raised.pop()
        _c.check(status)

    def _output(self, port: Port) -> Any:
        _c.check(_c.session_output_info(self._handle, port.index, self._info_address))
        if self._info.flags & _c.TENSOR_SEQUENCE:
            return [self._item(port, item) for item in range(self._dims[0])]
        array = self._read(port, _c.session_read_output, port.index)
        if port.keys:
            return [dict(zip(port.keys, row)) for row in array.reshape(-1, len(port.keys)).tolist()]
        return array

    def _item(self, port: Port, item: int) -> Any:
        _c.check(_c.session_item_info(self._handle, port.index, item, self._info_address))
        return self._read(port, _c.session_read_item, port.index, item)

    def _read(self, port: Port, read: Any, *position: int) -> Any:
        """Reads the tensor that self._info describes."""
        info = self._info
        shape = self._dims[: info.rank]
        dtype = DTYPE_OF_CODE.get(info.type)
        if dtype is not None:
            array = np.empty(shape, dtype)
            _c.check(read(self._handle, *position, _address(array), info.byte_count))
            return array
        if info.type != _c.TYPE_STRING:
            raise Error(
                f"{self._model.name}: output '{port.name}' is {onnx_name(info.type)}, which NumPy lacks; "
                "add a Cast to the model"
            )
        joined = create_string_buffer(info.byte_count)
        _c.check(read(self._handle, *position, joined, info.byte_count))
        return np.array(_c.decode(joined.raw).split("\0")[:-1], object).reshape(shape)
