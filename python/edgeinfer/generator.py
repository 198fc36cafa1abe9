"""Generates tokens with a language model. The loop is the library's; text is the business of `edgeinfer.chat`."""

from __future__ import annotations

import json
import operator
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from ctypes import byref, c_int32
from pathlib import Path
from typing import Any

import numpy as np

from . import _c
from ._c import _bind, _pointer, _quick, _size, _slow, _status, _text
from ._errors import Error, InvalidArgument
from ._signals import SignalWatch
from ._source import ModelLike, open_source
from ._types import CODE_OF_DTYPE

__all__ = ["Generator"]


class _Functions:
    """include/edgeinfer/generate.h. It is bound on first use, because the minimal library lacks it."""

    def __init__(self) -> None:
        if not hasattr(_quick, "ei_generator_create"):
            raise Error("this minimal build of edgeinfer cannot generate; install the whole package")
        self.create = _bind(_slow, "generator_create", _status, _pointer, _pointer, _pointer)
        self.free = _bind(_quick, "generator_free", None, _pointer)
        self.context = _bind(_quick, "generator_context", _size, _pointer)
        self.set_input = _bind(_quick, "generator_set_input", _status, _pointer, _text, _pointer, _pointer, _size)
        self.start = _bind(_quick, "generator_start", _status, _pointer, _pointer, _size, _pointer)
        self.reused_tokens = _bind(_quick, "generator_reused_tokens", _size, _pointer)
        self.next = _bind(_slow, "generator_next", _status, _pointer, _pointer)
        self.cancel = _bind(_quick, "generator_cancel", None, _pointer)
        self.resume = _bind(_quick, "generator_resume", None, _pointer)
        self.set_poll = _bind(_quick, "generator_set_poll", None, _pointer, _pointer, _pointer)


def _model_in(folder: Path) -> Path:
    """The decoder of an export: the one that its configuration names, the only one, or the one of the usual name."""
    built = folder / "genai_config.json"
    if built.exists():
        try:
            return Path(folder, json.loads(built.read_bytes())["model"]["decoder"]["filename"])
        except (ValueError, KeyError, TypeError):
            raise Error(f"{built}: it does not name the decoder's file; give that file instead of the folder") from None
    found = sorted(folder.glob("*.onnx")) or sorted(folder.glob("onnx/*.onnx"))
    if len(found) == 1:
        return found[0]
    for name in ("model.onnx", "decoder_model_merged.onnx"):
        for path in found:
            if path.name == name:
                return path
    if not found:
        raise Error(f"{folder}: it holds no .onnx file; export the model first")
    raise Error(f"{folder}: it holds several models; give one of them: {', '.join(map(str, found))}")


def _count(value: int, name: str, bits: int = 32) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise InvalidArgument(f"{name} must lie between 0 and {(1 << bits) - 1}, but is {value}")
    return operator.index(value)


def _tokens(values: Iterable[int], name: str) -> np.ndarray[Any, Any]:
    if isinstance(values, (str, bytes)):
        raise InvalidArgument(f"{name} must be token numbers, not text; encode it with the model's tokenizer")
    array = np.asarray(values if isinstance(values, np.ndarray) else list(values))
    if array.ndim == 2 and len(array) == 1:
        array = array[0]
    if array.ndim != 1 or (array.size and (array.dtype.kind not in "iu" or np.any(array != array.astype(np.int32)))):
        raise InvalidArgument(f"{name} must be one sequence of token numbers, but is {array.dtype} {list(array.shape)}")
    return np.ascontiguousarray(array, np.int32)


class Generator:
    """A language model with its cache. It makes one answer at a time."""

    def __init__(self, model: ModelLike, threads: int = 0, *, context: int = 0) -> None:
        """`model` is an export's folder, or its ONNX file. `context` limits a sequence, in tokens."""
        self._c = _Functions()
        if isinstance(model, (str, os.PathLike)) and os.path.isdir(model):
            model = _model_in(Path(model))
        options = _c.GeneratorOptions(threads=_count(threads, "threads"), context=_count(context, "context"))
        self._handle = _c.Handle(self._c.free, self._c.create, open_source(model), byref(options))
        self._signals = SignalWatch()
        self._lock = threading.Lock()
        self._answer: object = None

    @property
    def context(self) -> int:
        """The most tokens that the model can read."""
        return int(self._c.context(self._handle))

    @property
    def reused_tokens(self) -> int:
        """How many tokens of the latest prompt came from the cache."""
        return int(self._c.reused_tokens(self._handle))

    def generate(
        self,
        ids: Iterable[int],
        max_new_tokens: int | None = 64,
        temperature: float = 0,
        *,
        top_k: int = 0,
        top_p: float = 1,
        repetition_penalty: float = 1,
        seed: int | None = None,
        stop_tokens: Iterable[int] | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> Iterator[int]:
        """Gives each new token as soon as it is computed. A stop token ends the answer, and is not given.

        `ids` is the whole sequence so far; as far as it starts like the last one, the cache is reused.
        """
        prompt = _tokens(ids, "ids")
        if top_p == 0 or repetition_penalty == 0:
            raise InvalidArgument("top_p and repetition_penalty must be above 0; 1 turns them off")
        config = _c.GenerationConfig(
            seed=int.from_bytes(os.urandom(8), "little") if seed is None else _count(seed, "seed", 64),
            max_new_tokens=_count(max_new_tokens or 0, "max_new_tokens"),
            top_k=_count(top_k, "top_k"),
            temperature=temperature,
            top_p=top_p,
            repetition_penalty=repetition_penalty,
        )
        if stop_tokens is not None:
            stops = _tokens(stop_tokens, "stop_tokens").tolist()
            if len(stops) > _c.MAX_STOP_TOKENS:
                raise InvalidArgument(f"{len(stops)} stop tokens are more than the limit of {_c.MAX_STOP_TOKENS}")
            config.flags, config.stop_token_count = _c.GENERATE_OWN_STOP_TOKENS, len(stops)
            config.stop_tokens[: len(stops)] = stops
        with self._lock:
            for name, value in (inputs or {}).items():
                self._answer = None
                self._set_input(name, np.asarray(value, order="C"))
            _c.check(self._c.start(self._handle, prompt.ctypes.data, prompt.size, byref(config)))
            self._c.resume(self._handle)
            self._answer = answer = object()
        return iter(()) if max_new_tokens == 0 else self._stream(answer)

    def cancel(self) -> None:
        """Makes the answer in progress raise `Cancelled`. Any thread may call it."""
        self._c.cancel(self._handle)

    def _set_input(self, name: str, value: np.ndarray[Any, Any]) -> None:
        if value.dtype not in CODE_OF_DTYPE or value.ndim > _c.MAX_RANK:
            raise InvalidArgument(f"input '{name}' is {value.dtype} of rank {value.ndim}, which cannot be passed")
        info = _c.TensorInfo(type=CODE_OF_DTYPE[value.dtype], rank=value.ndim)
        info.dims[: value.ndim] = value.shape
        _c.check(self._c.set_input(self._handle, _c.encode(name), byref(info), value.ctypes.data, value.nbytes))

    def _stream(self, answer: object) -> Iterator[int]:
        token = c_int32()
        while True:
            with self._lock:
                if self._answer is not answer:
                    raise Error("a later generate() has ended this answer; use one Generator per conversation")
                # Only the main thread runs signal handlers.
                on_main_thread = threading.current_thread() is threading.main_thread()
                self._c.set_poll(self._handle, self._signals.poll if on_main_thread else None, None)
                self._signals.raised.clear()
                status = self._c.next(self._handle, byref(token))
                if self._signals.raised:
                    raise self._signals.raised.pop()
                _c.check(status)
            if token.value < 0:
                return
            yield token.value
