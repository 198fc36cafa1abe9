"""Saving optimized models, with the calls of onnx-simplifier and onnxoptimizer."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from . import _c
from ._arrays import tensor_value
from ._config import Config, own_passes
from ._errors import InvalidArgument, Mismatch, Unverifiable, left_out
from ._pass_names import find_pass, get_available_passes
from ._source import ModelLike, Path, bytes_of, encode_path, is_path, open_source

_Shapes = Mapping[Any, Sequence[Any]]


def _why(error: Unverifiable) -> str:
    """The rest of the message is advice for C."""
    return str(error).rpartition("; set EI_")[0]


def save_optimized(source: _c.Handle, config: Config, path: Path) -> None:
    def save(flags: int) -> None:
        options = _c.OptimizeOptions(flags=flags)
        _c.check(_c.optimize_to_file(source, byref(config.struct), byref(options), encode_path(path)))

    try:
        save(0)
    except Unverifiable as error:
        if os.path.isfile(path) and os.path.getsize(path) > 0:
            raise Unverifiable(
                f"{_why(error)}; so {path} was not replaced: delete it, or choose another name"
            ) from None
        warnings.warn(_why(error), stacklevel=3)
        save(_c.OPTIMIZE_NO_VERIFY)


def _c_names(names: Sequence[str]) -> Any:
    return (c_char_p * len(names))(*map(_c.encode, names))


def _optimized(source: _c.Handle, config: Config, flags: int, inputs: Mapping[str, _c.Handle] | None = None) -> bytes:
    arguments = source, byref(config.struct), byref(_c.OptimizeOptions(flags=flags))
    if not inputs:
        return bytes_of(_c.Handle(_c.source_free, _c.optimize_to_memory, *arguments))
    values = (c_void_p * len(inputs))(*(value._as_parameter_ for value in inputs.values()))
    return bytes_of(
        _c.Handle(_c.source_free, _c.optimize_with_inputs, *arguments, _c_names(list(inputs)), values, len(inputs))
    )


def _input_values(input_data: Mapping[str, Any]) -> dict[str, _c.Handle]:
    values = {}
    for name, data in input_data.items():
        try:
            values[name] = tensor_value(data, 0)
        except (ValueError, TypeError) as error:
            raise InvalidArgument(f"input_data['{name}']: {error}") from None
    return values


def _byte_count(size: str) -> int:
    """Of onnxsim's "1.5GB", whose units are powers of 1024."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([KMGT]?)B", size.strip().upper())
    if not match:
        raise InvalidArgument(f"tensor_size_threshold must be like '512KB' or '1.5GB', but is {size!r}")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def _in_the_form_of(model: Any, content: bytes) -> Any:
    if hasattr(model, "FromString"):
        return model.FromString(content)
    if not is_path(model):
        return content
    try:
        import onnx
    except ImportError:
        return content
    return onnx.ModelProto.FromString(content)


def _names(passes: Iterable[str] | None) -> list[str]:
    return [passes] if isinstance(passes, str) else list(passes or ())


def optimize(model: ModelLike, passes: Iterable[str] | None = None, fixed_point: bool = False) -> Any:
    """Applies these passes, by default all, until none has anything left to do, whatever `fixed_point` says.

    Bytes give bytes, and a ModelProto gives a new one. A path gives a ModelProto if `onnx` is installed, else bytes.
    Raises Mismatch if the result answers differently on seeded inputs, and warns if that cannot be checked.
    """
    config = Config()
    if passes is not None:
        chosen = {name: find_pass(name) for name in _names(passes)}
        for name, own in chosen.items():
            if own is None:
                raise InvalidArgument(f"there is no pass '{name}'; the passes are: {', '.join(get_available_passes())}")
        config.skip(name for name in own_passes() if name not in chosen.values())
    source = open_source(model)
    try:
        content = _optimized(source, config, 0)
    except Unverifiable as error:
        warnings.warn(_why(error), stacklevel=2)
        content = _optimized(source, config, _c.OPTIMIZE_NO_VERIFY)
    return _in_the_form_of(model, content)


def simplify(
    model: ModelLike,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: _Shapes | None = None,
    test_input_shapes: _Shapes | None = None,
    skipped_optimizers: Iterable[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = True,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: _Shapes | None = None,
) -> tuple[Any, bool]:
    """Returns the simplified model, in the form that `optimize` gives, and whether it was found to answer alike.

    The two are always compared, on `input_data` or else at several sizes of the free dimensions, so `check_n` and
    `test_input_shapes` change nothing. If they differ or cannot be compared, a warning says so. Subgraphs are always
    simplified. `input_shapes` is the old name of `overwrite_input_shapes`, unless `dynamic_input_shape` is set.
    """
    if custom_lib:
        raise left_out("custom operators")
    config = Config(flags=0 if mutable_initializer else _c.FLAG_FREEZE_INITIALIZERS)
    if tensor_size_threshold is not None:
        config.struct.flags |= _c.FLAG_BUDGET_PER_NODE
        config.struct.growth_budget = min(max(_byte_count(tensor_size_threshold), 1), 2**60)
    skipped = set()
    for name in _names(skipped_optimizers):
        if own := find_pass(name):
            skipped.add(own)
        else:
            warnings.warn(f"there is no pass '{name}' to skip; see edgeinfer.get_available_passes()", stacklevel=2)
    folding = {"extract-constants", "fold-constants", "fold-shapes"}
    if not perform_optimization:
        skipped |= set(own_passes()) - folding
    if skip_fuse_bn:
        skipped.add("fuse-batch-norm")
    if skip_constant_folding:
        skipped |= folding - {"extract-constants"}
    config.skip(skipped)
    for name, shape in (overwrite_input_shapes or (None if dynamic_input_shape else input_shapes) or {}).items():
        config.set_input_shape(name or "", shape)

    source = open_source(model)
    if unused := _names(unused_output):
        source = _c.Handle(_c.source_free, _c.source_without_outputs, source, _c_names(unused), len(unused))
    try:
        content, agrees = _optimized(source, config, 0, _input_values(input_data or {})), True
    except (Mismatch, Unverifiable) as error:
        warnings.warn(_why(error) if isinstance(error, Unverifiable) else str(error), stacklevel=2)
        content, agrees = _optimized(source, config, _c.OPTIMIZE_NO_VERIFY), False
    return _in_the_form_of(model, content), agrees
