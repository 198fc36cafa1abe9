"""Pipeline: from a picture or sound to the answers that `edgeinfer run --json` prints."""

from __future__ import annotations

import json
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from ctypes import byref, c_char_p, c_int32, c_size_t, c_void_p
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _c
from ._errors import Error, InvalidArgument
from ._pipeline_inputs import Raw, as_it_lies, from_array
from ._source import Path, encode_path, is_path

Answer = dict[str, Any]

_log = logging.getLogger("edgeinfer")


@cache
def _library() -> SimpleNamespace:
    slow: dict[str, list[Any]] = {
        "open": [c_char_p, c_void_p, c_void_p],
        "put_file": [c_void_p, c_char_p],
        "put_bytes": [c_void_p, c_char_p, c_size_t],
        "put_raw": [c_void_p, c_char_p, c_void_p, c_size_t],
        "end_sound": [c_void_p],
        "next": [c_void_p, c_void_p],
    }
    quick = {"free": None, "reset": None, "json": c_char_p, "take_notes": c_char_p}
    try:
        return SimpleNamespace(
            **{name: _c._bind(_c._slow, f"pipeline_{name}", c_int32, *arguments) for name, arguments in slow.items()},
            **{name: _c._bind(_c._quick, f"pipeline_{name}", result, c_void_p) for name, result in quick.items()},
        )
    except AttributeError:
        raise Error("this is the minimal build of edgeinfer, which leaves out Pipeline") from None


def _text(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, (list, tuple, np.ndarray)):
        return ",".join("?" if item is None else _text(item) for item in value)
    return os.fspath(value) if is_path(value) else str(value)


def _values(value: Any) -> list[str]:
    """A dictionary, or a list of words, gives a flag several times. A list of numbers is one value."""
    if isinstance(value, Mapping):
        return [f"{key}={_text(item)}" for key, item in value.items()]
    if isinstance(value, (list, tuple, set)) and all(isinstance(item, str) for item in value):
        return list(value)
    return [_text(value)]


def _command_line(files: list[Path], inputs: Mapping[str, Any] | None, flags: Mapping[str, Any]) -> Any:
    """A list of C strings that ends with NULL."""
    words = [*files, *_values(inputs or {})]
    for name, value in flags.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}={text}" for text in _values(value)]
    return (c_char_p * (len(words) + 1))(*map(encode_path, words))


def _joined(answers: list[Answer]) -> Answer:
    """As one answer to a batch of all their items."""
    if not answers:
        return {"items": [], "outputs": []}
    whole = answers[0]
    for answer in answers[1:]:
        for key in answer.keys() - {"outputs"}:
            whole[key] += answer[key]
        for output, more in zip(whole["outputs"], answer["outputs"]):
            if "values" in more:
                output["values"] += more["values"]
                shape, added = output["shape"] or [1], more["shape"] or [1]
                output["shape"] = [shape[0] + added[0], *shape[1:]]
            if "top" in more:
                output["top"] += more["top"]
    return whole


class Pipeline:
    """A model with its recipe: what it carries, what the files beside it say, and `flags`.

    Each keyword is a flag of `edgeinfer run`, as in `crop_share=0.875`, `bgr=True`, `mean=(0.5, 0.5, 0.5)` or
    `state={"hn": "h"}`. `inputs` gives the model's other inputs, as in `{"sr": 16000}`. `channel_order` is that of the
    arrays which will be passed: "rgb", or "bgr" for OpenCV's.
    """

    def __init__(
        self, model: Path, *, channel_order: str = "rgb", inputs: Mapping[str, Any] | None = None, **flags: Any
    ) -> None:
        if not is_path(model):
            raise TypeError(f"the model must be the path of a file or a folder, not {type(model).__name__}")
        if channel_order not in ("rgb", "bgr"):
            raise InvalidArgument(f"channel_order must be 'rgb' or 'bgr', but is {channel_order!r}")
        self._channel_order, self._raw_format = channel_order, flags.get("raw")
        terminated = _command_line([], inputs, flags)
        self._library = _library()
        self._handle = _c.Handle(self._library.free, self._library.open, encode_path(model), terminated)
        self._lock = threading.RLock()
        self._inputs_seen = 0

    def __call__(self, data: Any, sample_rate: int | None = None) -> Answer:
        """The answer to a path, a file's bytes, a picture, an array for the model, or the next piece of sound.

        An array of one axis is sound, at `sample_rate` or else at the model's rate. An input that takes several
        inferences, or none yet, gives one answer with that many items.
        """
        with self._lock:
            return _joined(list(self.answers(data, sample_rate)))

    def answers(self, data: Any, sample_rate: int | None = None) -> Iterator[Answer]:
        """Yields an answer per inference, as the command prints a line. It also reads a video, a pipe or a camera."""
        with self._lock:
            self._inputs_seen += 1
            self._check(self._put(data, sample_rate))
            return self._answers(self._inputs_seen)

    def end_sound(self) -> Answer:
        """Ends the recording, and answers its last window, filled up with silence. The next piece begins another."""
        with self._lock:
            self._check(self._library.end_sound(self._handle))
            return _joined(list(self._answers(self._inputs_seen)))

    def reset(self) -> None:
        """Forgets the input, the state and what `changes` has seen."""
        with self._lock:
            self._library.reset(self._handle)

    def _put(self, data: Any, sample_rate: int | None) -> int:
        if is_path(data):
            return self._library.put_file(self._handle, encode_path(data))
        if self._raw_format:
            data = as_it_lies(data, self._raw_format)
        elif not isinstance(data, (bytes, bytearray, memoryview)):
            data = from_array(data, self._channel_order, sample_rate)
        if isinstance(data, Raw):
            return self._library.put_raw(self._handle, data.format.encode(), data.array.ctypes.data, data.size)
        content = bytes(data)
        return self._library.put_bytes(self._handle, content, len(content))

    def _answers(self, input_number: int) -> Iterator[Answer]:
        has_answer = c_int32()
        while True:
            with self._lock:
                if input_number != self._inputs_seen:
                    raise Error("the pipeline has had another input since; take all answers to one before the next")
                self._check(self._library.next(self._handle, byref(has_answer)))
                if not has_answer.value:
                    return
                line = self._library.json(self._handle)
                _c.check(0 if line else _c.OUT_OF_MEMORY)
            yield json.loads(line)

    def _check(self, status: int) -> None:
        try:
            _c.check(status)
        finally:
            for note in self._library.take_notes(self._handle).splitlines():
                _log.info("%s", _c.decode(note))
