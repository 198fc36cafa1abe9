"""quantize: what `edgeinfer quantize` does, also for arrays."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_int32, c_void_p
from typing import Any

import numpy as np

from . import _c
from ._config import checked_integer
from ._errors import Error, InvalidArgument
from ._source import Path, encode_path, is_path
from .pipeline import _command_line

_WEIGHTS = {None: 0, "int8": 1, "int4": 2, "float16": 3}


def _as_files(data: Any, folder: str) -> list[Path]:
    """Arrays are saved one at a time, so that a generator of them need not fit the memory."""
    files: list[Path] = []
    for sample in [data] if is_path(data) or isinstance(data, (np.ndarray, Mapping)) else data:
        if is_path(sample):
            files.append(os.path.abspath(sample))
            continue
        files.append(os.path.join(folder, f"sample {len(files)}.npz"))
        np.savez(files[-1], **(sample if isinstance(sample, Mapping) else {"arr_0": sample}))
    if not files:
        raise InvalidArgument("data holds no samples; give some, or None to quantize only the weights")
    return files


def quantize(
    model: Path,
    data: Any = None,
    *,
    output: Path,
    goal: float | None = None,
    weights: str | None = None,
    threads: int = 0,
    inputs: Mapping[str, Any] | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Saves a smaller, faster model at `output`, and returns the report that the command prints with --json.

    `data` is a file, a folder, an array of samples, a dictionary of such arrays by input, or any number of those.
    `inputs` and `flags` are as for Pipeline. Raises Mismatch, and saves nothing, if no model meets the goal.
    """
    if weights not in _WEIGHTS:
        raise InvalidArgument(f"weights must be 'int8', 'int4' or 'float16', but is {weights!r}")
    if goal is not None and not 0 < goal <= 1:
        raise InvalidArgument(f"goal must be a share between 0 and 1, but is {goal}")
    try:
        call = _c._bind(_c._slow, "quantize_to_file", c_int32, c_char_p, c_void_p, c_void_p, c_char_p, c_void_p)
    except AttributeError:
        raise Error("this is the minimal build of edgeinfer, which cannot quantize") from None
    threads = checked_integer(threads, 0, 2**32 - 1, "threads")
    config = _c.QuantizeConfig(version=1, weights=_WEIGHTS[weights], threads=threads, goal=goal or 0)
    report = c_char_p()
    # The usual temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=os.path.dirname(os.path.abspath(output))) as folder:
        words = _command_line([] if data is None else _as_files(data, folder), inputs, flags)
        _c.check(call(encode_path(model), byref(config), words, encode_path(output), byref(report)))
    return json.loads(report.value or b"{}")
