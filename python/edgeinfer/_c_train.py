"""include/edgeinfer/train.h, for ctypes."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache
from typing import Any

import numpy as np

from . import _c
from ._errors import Error, InvalidArgument
from ._signals import SignalWatch
from ._source import ModelLike, Path, encode_path, open_source
from ._types import CODE_OF_DTYPE, DTYPE_OF_CODE

LOSSES = {"cross_entropy": 0, "mse": 1, "bce_with_logits": 2, "l1": 3, None: 4}
ADAMW, SGD, ORT_ADAMW = range(3)
BATCH_NORM_MODES = {"frozen": 0, "train": 1, "as_exported": 2}
DECAYS = {"none": 0, "linear": 1, "cosine": 2}
INPUTS, TARGET, WEIGHTS, GRADIENTS, REPORTED, STATISTICS = range(6)
STEP, COMPUTE_GRADIENTS, ACCUMULATE, EVALUATE = range(4)

_ENTRY = (c_void_p, c_uint32, c_size_t)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "train_config_init": (c_int32, c_void_p, c_uint32),
    "trainer_create": (c_int32, *[c_void_p] * 6),
    "trainer_resume": (c_int32, c_char_p, c_void_p, c_void_p),
    "trainer_free": (None, c_void_p),
    "trainer_name": (c_char_p, *_ENTRY),
    "trainer_info": (c_int32, *_ENTRY, c_void_p),
    "trainer_read": (c_int32, *_ENTRY, c_void_p, c_size_t),
    "trainer_write": (c_int32, *_ENTRY, c_void_p, c_void_p, c_size_t),
    "trainer_run": (c_int32, c_void_p, c_uint32, c_void_p),
    "trainer_update": (c_int32, c_void_p),
    "trainer_reset_gradients": (None, c_void_p),
    "trainer_set_options": (c_int32, c_void_p, c_void_p),
    "trainer_set_poll": (None, c_void_p, c_void_p, c_void_p),
    "trainer_step_count": (c_int64, c_void_p),
    "trainer_config": (c_int32, c_void_p, c_void_p),
    "trainer_set_learning_rate": (c_int32, c_void_p, c_double),
    "trainer_notes": (c_char_p, c_void_p),
    "trainer_set_notes": (c_int32, c_void_p, c_char_p),
    "trainer_save_checkpoint": (c_int32, c_void_p, c_char_p, c_uint32),
    "trainer_export": (c_int32, c_void_p, c_char_p, c_void_p),
}


@cache
def _function(name: str) -> Any:
    """Bound on first use, so that the package also imports beside a minimal library."""
    try:
        return _c._bind(_c._slow, name, *_SIGNATURES[name])
    except AttributeError:
        raise Error("this is a minimal build of edgeinfer, which cannot train") from None


def _name_list(names: Iterable[str] | None) -> Any:
    if names is None:
        return None
    encoded = [_c.encode(name) for name in ([names] if isinstance(names, str) else names)]
    return (c_char_p * (len(encoded) + 1))(*encoded, None)


def _session_options(threads: int) -> Any:
    if not 0 <= threads < 2**32:
        raise InvalidArgument(f"threads must be 0 or more, but is {threads}")
    return byref(_c.SessionOptions(threads=threads))


def default_config(optimizer: int) -> _c.TrainConfig:
    config = _c.TrainConfig()
    _c.check(_function("train_config_init")(byref(config), optimizer))
    return config


class TrainerHandle:
    """One ei_trainer, with NumPy arrays in and out. Calls from several threads take turns."""

    def __init__(self, make: str, *arguments: Any) -> None:
        self._handle = _c.Handle(_function("trainer_free"), _function(make), *arguments)
        self._signals = SignalWatch()
        self.lock = threading.RLock()
        self.names = {kind: _c.texts(_function("trainer_name"), self._handle, kind) for kind in range(STATISTICS + 1)}
        self._input_types = [DTYPE_OF_CODE.get(self._info(INPUTS, i).type) for i in range(len(self.names[INPUTS]))]

    @classmethod
    def create(
        cls,
        model: ModelLike,
        config: _c.TrainConfig,
        trainable: Iterable[str] | None,
        reported: Iterable[str] | None = None,
        threads: int = 0,
    ) -> TrainerHandle:
        lists = _name_list(trainable), _name_list(reported)
        return cls("trainer_create", open_source(model), byref(config), *lists, _session_options(threads))

    @classmethod
    def resume(cls, path: Path, threads: int = 0) -> TrainerHandle:
        return cls("trainer_resume", encode_path(path), _session_options(threads))

    def call(self, name: str, *arguments: Any) -> Any:
        with self.lock:
            return _function("trainer_" + name)(self._handle, *arguments)

    def checked(self, name: str, *arguments: Any) -> None:
        _c.check(self.call(name, *arguments))

    def config(self) -> _c.TrainConfig:
        config = _c.TrainConfig()
        self.checked("config", byref(config))
        return config

    def set_threads(self, threads: int) -> None:
        self.checked("set_options", _session_options(threads))

    def export(self, path: Path, outputs: Iterable[str] | None = None) -> None:
        self.checked("export", encode_path(path), _name_list(outputs))

    def _info(self, kind: int, index: int) -> _c.TensorInfo:
        info = _c.TensorInfo()
        self.checked("info", kind, index, byref(info))
        return info

    def read(self, kind: int, index: int) -> Any:
        with self.lock:
            info = self._info(kind, index)
            array = np.empty(info.dims[: info.rank], DTYPE_OF_CODE[info.type])
            self.checked("read", kind, index, array.ctypes.data, array.nbytes)
            return array

    def read_all(self, kind: int) -> dict[str, Any]:
        with self.lock:
            return {name: self.read(kind, index) for index, name in enumerate(self.names[kind])}

    def write(self, kind: int, index: int, value: Any) -> None:
        # A list takes the input's type, where that loses nothing but digits. An array keeps its own.
        array = np.asarray(value)
        declared = self._input_types[index] if kind == INPUTS else None
        if declared is not None and not hasattr(value, "__array__") and np.can_cast(array.dtype, declared, "same_kind"):
            array = array.astype(declared)
        array = array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
        if array.dtype not in CODE_OF_DTYPE or array.ndim > _c.MAX_RANK:
            name = self.names[kind][index]
            raise InvalidArgument(f"'{name}' must be an array of numbers, but is {array.dtype} {list(array.shape)}")
        info = _c.TensorInfo(type=CODE_OF_DTYPE[array.dtype], rank=array.ndim)
        info.dims[: array.ndim] = array.shape
        self.checked("write", kind, index, byref(info), array.ctypes.data, array.nbytes)

    def run(self, kind: int, inputs: Iterable[Any], target: Any) -> float:
        with self.lock:
            for index, value in enumerate(inputs):
                self.write(INPUTS, index, value)
            if self.names[TARGET]:
                self.write(TARGET, 0, target)
            # Only the main thread runs signal handlers.
            self.call(
                "set_poll", self._signals.poll if threading.current_thread() is threading.main_thread() else None, None
            )
            self._signals.raised.clear()
            loss = c_double()
            status = self.call("run", kind, byref(loss))
            if self._signals.raised:
                raise self._signals.raised.pop()
            _c.check(status)
            return loss.value
