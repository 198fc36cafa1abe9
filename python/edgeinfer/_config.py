"""Fills an ei_transform_config. ctypes would cut a name short or wrap a number silently, so each is checked."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from . import _c
from ._errors import InvalidArgument


def checked_integer(value: int, least: int, most: int, role: str) -> int:
    if not least <= operator.index(value) <= most:
        raise InvalidArgument(f"{role} must lie between {least} and {most}, but is {value}")
    return operator.index(value)


def checked_size(value: int, role: str) -> int:
    return checked_integer(value, 0, 2**63 - 1, role)


def own_passes() -> list[str]:
    return _c.texts(_c.available_pass)


class Config:
    def __init__(self, level: int = _c.LEVEL_ALL, flags: int = 0) -> None:
        self.struct = _c.TransformConfig(version=1, level=level, flags=flags)

    def override_dimension(self, kind: int, name: str, size: int) -> None:
        entry = self._append("dim_overrides", "dim_override_count", name)
        entry.kind, entry.value = kind, checked_size(size, f"the size of '{name}'")

    def set_input_shape(self, name: str, shape: Sequence[int | str | None]) -> None:
        """None, a name or a negative size leaves that axis as it is."""
        entry = self._append("input_shapes", "input_shape_count", name)
        entry.rank = checked_integer(len(shape), 0, _c.MAX_RANK, f"the rank of '{name}'")
        for axis, size in enumerate(shape):
            if size is None or isinstance(size, str) or size < 0:
                entry.dims[axis] = -1
            else:
                entry.dims[axis] = checked_size(size, f"a size of '{name}'")

    def skip(self, passes: Iterable[str]) -> None:
        for name in sorted(set(passes)):
            self._append("skip", "skip_count", name)

    def _append(self, field: str, count_field: str, name: str) -> Any:
        entries, count = getattr(self.struct, field), getattr(self.struct, count_field)
        if count == len(entries):
            raise InvalidArgument(f"'{name}' is one too many: the limit is {count}")
        entry, encoded = entries[count], _c.encode(name)
        longest = type(entry).name.size - 1
        if len(encoded) > longest or b"\0" in encoded:
            raise InvalidArgument(f"the name {name!r} holds a NUL, or is longer than the limit of {longest} bytes")
        entry.name = encoded
        setattr(self.struct, count_field, count + 1)
        return entry
