"""One ei_session: arrays or OrtValues in, and arrays or OrtValues out."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping, Sequence
from ctypes import addressof, byref, create_string_buffer
from typing import Any

import numpy as np

from . import _c
from ._arrays import Memory, address, value_for
from ._errors import Error, InvalidArgument
from ._model import Model, Port
from ._options import RunOptions
from ._ort_value import OrtValue
from ._profile import Profile
from ._signals import SignalWatch
from ._types import CODE_OF_DTYPE, DTYPE_OF_CODE, STORAGE_OF_CODE, onnx_name

# Per output that is asked for as an OrtValue: the one to fill, or None for a new one.
Destinations = Sequence["OrtValue | None"]


class Runner:
    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        options = _c.SessionOptions(threads=threads)
        self._handle = _c.Handle(_c.session_free, _c.session_create, model.handle, byref(options))
        self._info = _c.TensorInfo()
        self._info_address = addressof(self._info)
        self._dims = self._info.dims
        self._to_unset: list[int] = []  # Inputs that the next run may leave out.
        self._asked: Sequence[Port] | None = model.outputs  # What the session computes, if it is all read as arrays.
        self._traces = False
        self._signals = SignalWatch()
        self._watches_signals = False

    def abandon(self) -> None:
        self._handle.abandon()

    def run(
        self,
        outputs: Sequence[Port],
        feed: Mapping[str, Any],
        options: RunOptions | None,
        destinations: Destinations | None,
        profile: Profile | None,
    ) -> list[Any]:
        start = time.monotonic_ns() if profile else 0
        while self._to_unset:
            _c.check(_c.session_set_input(self._handle, self._to_unset[-1], None, None, 0))
            self._to_unset.pop()
        input_named = self._model.input_named
        # The run may read these where they lie, so they must outlast it.
        values = [self._set_input(input_named[name], value) for name, value in feed.items()]
        if destinations is not None or outputs != self._asked:
            self._ask_for(outputs, destinations)
        if (profile is not None) != self._traces:
            self._traces = not self._traces
            _c.session_set_tracing(self._handle, self._traces)
        if options is None:
            self._execute(None)
        else:
            with options._governing(self._handle) as fields:
                self._execute(byref(fields))
        if destinations is None:
            results = [self._output(port) for port in outputs]
        else:
            results = [bound or self._kept(port) for port, bound in zip(outputs, destinations)]
        del values
        if profile:
            profile.add("model_run", start, _c.session_trace(self._handle) or b"[]")
        return results

    def _ask_for(self, outputs: Sequence[Port], destinations: Destinations | None) -> None:
        self._asked = None
        use = _c.OUTPUT_READ if destinations is None else _c.OUTPUT_KEPT
        asked = dict(zip(outputs, destinations or [None] * len(outputs)))
        for port in self._model.outputs:
            bound = asked.get(port)
            chosen = use if port in asked else _c.OUTPUT_SKIPPED
            _c.check(_c.session_set_output(self._handle, port.index, chosen, bound and bound._handle))
        if destinations is None:
            self._asked = outputs

    def _set_input(self, port: Port, value: Any) -> _c.Handle | None:
        if port.may_be_left_out:
            self._to_unset.append(port.index)
        code = CODE_OF_DTYPE.get(value.dtype) if type(value) is np.ndarray else None
        if code is None or not value.flags.c_contiguous or value.ndim > _c.MAX_RANK or port.is_sequence:
            handle = self._value_of(port, value)
            _c.check(_c.session_set_input_value(self._handle, port.index, handle))
            return handle
        info = self._info
        info.type = code
        info.rank = rank = value.ndim
        self._dims[:rank] = value.shape
        _c.check(_c.session_set_input(self._handle, port.index, self._info_address, address(value), value.nbytes))
        return None

    def _value_of(self, port: Port, value: Any) -> _c.Handle | None:
        try:
            if isinstance(value, OrtValue):
                if value.has_value():
                    return value._handle
                value = None
            return None if value is None and port.is_optional else value_for(port, value)
        except (ValueError, TypeError, OverflowError) as error:
            raise InvalidArgument(f"{self._model.name}: input '{port.name}': {error}") from None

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

    def _kept(self, port: Port) -> OrtValue:
        handle = _c.Handle(_c.value_free, _c.session_output_value, self._handle, port.index)
        _c.check(_c.session_output_info(self._handle, port.index, self._info_address))
        code, pointer = self._info.type, _c.value_data(handle)
        if pointer is not None and code in STORAGE_OF_CODE and not port.keys:
            memory = Memory(pointer, self._dims[: self._info.rank], STORAGE_OF_CODE[code], handle)
            return OrtValue(np.asarray(memory), code, handle)
        return OrtValue(self._output(port), code, handle, port.describe().type)

    def _output(self, port: Port) -> Any:
        _c.check(_c.session_output_info(self._handle, port.index, self._info_address))
        flags = self._info.flags
        if flags & _c.TENSOR_ABSENT:
            return None
        if flags & _c.TENSOR_SEQUENCE:
            items = [self._item(port, item) for item in range(self._dims[0])]
            return dict(zip(items[0].tolist(), items[1].tolist())) if port.key_type else items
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
            _c.check(read(self._handle, *position, address(array), info.byte_count))
            return array
        if info.type != _c.TYPE_STRING:
            raise Error(
                f"{self._model.name}: output '{port.name}' is {onnx_name(info.type)}, which NumPy lacks; "
                "add a Cast to the model"
            )
        joined = create_string_buffer(info.byte_count)
        _c.check(read(self._handle, *position, joined, info.byte_count))
        return np.array(_c.decode(joined.raw).split("\0")[:-1], object).reshape(shape)
