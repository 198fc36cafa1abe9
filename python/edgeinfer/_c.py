"""include/edgeinfer/*.h, for ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from ctypes import c_char, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from . import _errors

OUT_OF_MEMORY = 3
LEVEL_ALL, LEVEL_BASIC, LEVEL_NONE = 0, 1, 2
FLAG_FREEZE_INITIALIZERS, FLAG_BUDGET_PER_NODE = 1, 2
DIM_BY_NAME, DIM_BY_DENOTATION = 0, 1
MAX_RANK = 12
TYPE_INT64, TYPE_STRING = 7, 8
MAX_STOP_TOKENS, GENERATE_OWN_STOP_TOKENS = 32, 1
TENSOR_HAS_DEFAULT, TENSOR_SEQUENCE, TENSOR_MAPS, TENSOR_INTEGER_KEYS = 1, 2, 4, 8
TENSOR_OPTIONAL, TENSOR_ABSENT, TENSOR_MAP = 16, 32, 64
OUTPUT_READ, OUTPUT_SKIPPED, OUTPUT_KEPT = 0, 1, 2
MODEL_HALF_PRECISION, MODEL_LOW_MEMORY = 1, 2
OPTIMIZE_NO_VERIFY = 1

_ERROR_OF_STATUS: dict[int, Any] = {
    1: _errors.failure,
    2: _errors.InvalidArgument,
    3: _errors.OutOfMemory,
    4: _errors.Cancelled,
    5: _errors.TimedOut,
    6: _errors.Mismatch,
    7: _errors.Unverifiable,
    8: _errors.RuntimeException,
}


class _Sized(ctypes.Structure):
    _fields_: ClassVar[Any] = [("struct_size", c_uint32)]

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


class TensorInfo(_Sized):
    _fields_ = [
        ("type", c_uint32),
        ("rank", c_int32),
        ("flags", c_uint32),
        ("byte_count", c_int64),
        ("dims", c_int64 * MAX_RANK),
    ]


class ModelOptions(_Sized):
    _fields_ = [("flags", c_uint32)]


class SessionOptions(_Sized):
    _fields_ = [("threads", c_uint32)]


class RunOptions(_Sized):
    _fields_ = [("timeout_ms", c_uint32)]


class OptimizeOptions(_Sized):
    _fields_ = [("flags", c_uint32), ("tolerance", c_double)]


class Finding(_Sized):
    _fields_ = [
        ("item", c_uint32),
        ("index", c_int64),
        *((name, c_double) for name in ("score", "left", "top", "right", "bottom")),
    ]


class GeneratorOptions(_Sized):
    _fields_ = [("threads", c_uint32), ("context", c_uint32)]


class GenerationConfig(_Sized):
    _fields_ = [
        ("flags", c_uint32),
        ("seed", ctypes.c_uint64),
        ("max_new_tokens", c_uint32),
        ("top_k", c_uint32),
        ("temperature", ctypes.c_float),
        ("top_p", ctypes.c_float),
        ("repetition_penalty", ctypes.c_float),
        ("stop_token_count", c_uint32),
        ("stop_tokens", c_int32 * MAX_STOP_TOKENS),
    ]


class QuantizeConfig(_Sized):
    _fields_ = [("version", c_uint32), ("weights", c_uint32), ("threads", c_uint32), ("goal", c_double)]


class DimOverride(ctypes.Structure):
    _fields_ = [("kind", c_uint32), ("reserved", c_uint32), ("value", c_int64), ("name", c_char * 112)]


class InputShape(ctypes.Structure):
    _fields_ = [("rank", c_uint32), ("reserved", c_uint32), ("dims", c_int64 * MAX_RANK), ("name", c_char * 152)]


class PassName(ctypes.Structure):
    _fields_ = [("name", c_char * 48)]


class TransformConfig(_Sized):
    _fields_ = [
        ("version", c_uint32),
        ("level", c_uint32),
        ("flags", c_uint32),
        ("growth_budget", c_int64),
        ("dim_override_count", c_uint32),
        ("input_shape_count", c_uint32),
        ("dim_overrides", DimOverride * 32),
        ("input_shapes", InputShape * 32),
        ("skip_count", c_uint32),
        ("only_count", c_uint32),
        ("skip", PassName * 64),
        ("only", PassName * 64),
    ]


class TrainConfig(_Sized):
    _fields_ = [
        *((name, c_uint32) for name in ("version", "loss", "optimizer", "batch_norm", "decay")),
        ("seed", ctypes.c_uint64),
        *((name, c_double) for name in ("learning_rate", "weight_decay", "beta1", "beta2", "epsilon", "momentum")),
        ("max_gradient_norm", c_double),
        ("warmup_steps", c_int64),
        ("total_steps", c_int64),
    ]


PollFunction = ctypes.CFUNCTYPE(c_int32, c_void_p)

_PATH = str(Path(__file__).with_name("libedgeinfer.so"))
# Taking the GIL back can cost a whole switch interval, so only the calls that may be long release it.
_slow, _quick = ctypes.CDLL(_PATH), ctypes.PyDLL(_PATH)


def _bind(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = library["ei_" + name]
    function.restype, function.argtypes = result, arguments
    return function


_status, _pointer, _text, _size = c_int32, c_void_p, c_char_p, c_size_t
last_error = _bind(_quick, "last_error", _text)
version = _bind(_quick, "version", _text)
limit_memory = _bind(_quick, "limit_memory", _status, c_int64)
value_copy = _bind(_quick, "value_copy", _status, _pointer, _pointer, _size, _pointer)
value_borrow = _bind(_quick, "value_borrow", _status, _pointer, _pointer, _size, _pointer)
value_sequence = _bind(_quick, "value_sequence", _status, _pointer, _size, _pointer)
value_data = _bind(_quick, "value_data", _pointer, _pointer)
value_free = _bind(_quick, "value_free", None, _pointer)
source_from_file = _bind(_slow, "source_from_file", _status, _text, _pointer)
source_from_memory = _bind(_slow, "source_from_memory", _status, _text, _size, _pointer)
source_bytes = _bind(_quick, "source_bytes", _pointer, _pointer)
source_size = _bind(_quick, "source_size", _size, _pointer)
source_free = _bind(_quick, "source_free", None, _pointer)
model_load = _bind(_slow, "model_load", _status, _pointer, _pointer, _pointer, _pointer)
model_free = _bind(_quick, "model_free", None, _pointer)
model_input = _bind(_quick, "model_input", _pointer, _pointer, _size)
model_output = _bind(_quick, "model_output", _pointer, _pointer, _size)
model_metadata_key = _bind(_quick, "model_metadata_key", _text, _pointer, _size)
model_metadata_value = _bind(_quick, "model_metadata_value", _text, _pointer, _size)
model_property = _bind(_quick, "model_property", _text, _pointer, _text)
port_name = _bind(_quick, "port_name", _text, _pointer)
port_info = _bind(_quick, "port_info", _status, _pointer, _pointer)
port_dim_name = _bind(_quick, "port_dim_name", _text, _pointer, _size)
port_key = _bind(_quick, "port_key", _text, _pointer, _size)
session_create = _bind(_slow, "session_create", _status, _pointer, _pointer, _pointer)
session_free = _bind(_quick, "session_free", None, _pointer)
session_set_input = _bind(_quick, "session_set_input", _status, _pointer, _size, _pointer, _pointer, _size)
session_set_input_value = _bind(_quick, "session_set_input_value", _status, _pointer, _size, _pointer)
session_set_output = _bind(_quick, "session_set_output", _status, _pointer, _size, c_uint32, _pointer)
session_output_value = _bind(_quick, "session_output_value", _status, _pointer, _size, _pointer)
session_set_tracing = _bind(_quick, "session_set_tracing", None, _pointer, c_int32)
session_trace = _bind(_quick, "session_trace", _text, _pointer)
session_run = _bind(_slow, "session_run", _status, _pointer, _pointer)
session_output_info = _bind(_quick, "session_output_info", _status, _pointer, _size, _pointer)
session_read_output = _bind(_quick, "session_read_output", _status, _pointer, _size, _pointer, _size)
session_item_info = _bind(_quick, "session_item_info", _status, _pointer, _size, _size, _pointer)
session_read_item = _bind(_quick, "session_read_item", _status, _pointer, _size, _size, _pointer, _size)
session_cancel = _bind(_quick, "session_cancel", None, _pointer)
session_resume = _bind(_quick, "session_resume", None, _pointer)
session_set_poll = _bind(_quick, "session_set_poll", None, _pointer, _pointer, _pointer)
optimize_to_file = _bind(_slow, "optimize_to_file", _status, _pointer, _pointer, _pointer, _text)
optimize_to_memory = _bind(_slow, "optimize_to_memory", _status, _pointer, _pointer, _pointer, _pointer)
optimize_with_inputs = _bind(_slow, "optimize_with_inputs", _status, *[_pointer] * 5, _size, _pointer)
source_without_outputs = _bind(_slow, "source_without_outputs", _status, _pointer, _pointer, _size, _pointer)
available_pass = _bind(_quick, "available_pass", _text, _size)


def decode(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def check(status: int) -> None:
    if status:
        raise _ERROR_OF_STATUS.get(status, _errors.Error)(decode(last_error()))


def entries(function: Any, *arguments: Any) -> Iterator[Any]:
    """Calls function(*arguments, index) until it gives NULL."""
    for index in count():
        entry = function(*arguments, index)
        if entry is None:
            return
        yield entry


def texts(function: Any, *arguments: Any) -> list[str]:
    return [decode(text) for text in entries(function, *arguments)]


class Handle:
    """Owns what make(*arguments, &handle) gives, and stands for it as an argument."""

    keeps: object = None  # What must live as long as the handle.

    def __init__(self, free: Any, make: Any, *arguments: Any) -> None:
        self._free = free
        self._as_parameter_ = c_void_p()
        check(make(*arguments, ctypes.byref(self._as_parameter_)))

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def abandon(self) -> None:
        """Gives up the handle without freeing it."""
        self._as_parameter_ = c_void_p()
