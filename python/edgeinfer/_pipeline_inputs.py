"""How arrays and Pillow's images reach a pipeline: as a frame or sound in a format of --raw, or as a file's content."""

from __future__ import annotations

import io
from typing import Any, NamedTuple

import numpy as np

from ._errors import InvalidArgument

_FRAME_FORMATS = {("rgb", 3): "rgb24", ("bgr", 3): "bgr24", ("rgb", 4): "rgba", ("bgr", 4): "bgra"}
_SAMPLE_FORMATS = {"uint8": "u8", "int16": "s16le", "int32": "s32le", "float32": "f32le"}
_MOST_ROW_PADDING = 65536  # The library's limit.


class Raw(NamedTuple):
    format: str
    array: Any  # Keeps the memory alive.
    size: int  # From its first byte to its last.


def as_it_lies(data: Any, format: str) -> Raw:
    array = np.ascontiguousarray(data) if hasattr(data, "__array__") else np.frombuffer(bytes(data), np.uint8)
    return Raw(format, array, array.nbytes)


def _frame(pixels: Any, order: str) -> Raw:
    height, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:  # As OpenCV's users swap the colours.
        pixels, order = pixels[:, :, ::-1], order[::-1]
    row = width * channels
    is_packed = pixels.strides[1] == channels and (channels == 1 or pixels.strides[2] == 1)
    if not is_packed or not row <= pixels.strides[0] <= row + _MOST_ROW_PADDING:
        pixels = pixels.copy()
    stride = pixels.strides[0] if height > 1 else row
    name = "gray" if channels == 1 else _FRAME_FORMATS[order, channels]
    return Raw(f"{name}:{width}x{height}:{stride}", pixels, stride * (height - 1) + row)


def _deep_picture(pixels: Any, order: str) -> bytes:
    """A PPM file, which has room for 16 bits."""
    height, width, channels = pixels.shape
    colours = pixels[:, :, [0, 0, 0] if channels == 1 else [0, 1, 2] if order == "rgb" else [2, 1, 0]]
    return f"P6\n{width} {height}\n65535\n".encode() + colours.astype(">u2").tobytes()


def _sound(samples: Any, rate: int | None) -> Raw:
    kind = "float32" if samples.dtype.kind == "f" else samples.dtype.name
    if kind not in _SAMPLE_FORMATS or samples.ndim not in (1, 2):
        raise InvalidArgument(
            "sound must be [samples] or [samples, channels] of floats, int16, int32 or uint8, "
            f"but is {samples.dtype} {list(samples.shape)}"
        )
    layout = "" if rate is None else f":{rate}:{samples.shape[1] if samples.ndim == 2 else 1}"
    return as_it_lies(np.asarray(samples, kind), _SAMPLE_FORMATS[kind] + layout)


def from_array(data: Any, order: str, sample_rate: int | None) -> Raw | bytes:
    if hasattr(data, "getbands"):  # One of Pillow's images, whose array may hold a palette's indices, or ink.
        if data.mode not in ("L", "RGB", "RGBA", "I;16"):
            data = data.convert("RGBA" if "A" in data.mode or "transparency" in data.info else "RGB")
        order = "rgb"
    array = np.asarray(data)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the input must be a path, bytes, an array or an image, not {type(data).__name__}")
    if array.ndim == 1 and array.dtype == np.uint8 and sample_rate is None:
        return array.tobytes()  # As cv2.imencode() gives a file.
    if array.ndim == 1 or sample_rate is not None:
        return _sound(array, sample_rate)
    pixels = array[:, :, None] if array.ndim == 2 else array
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4) and array.dtype.kind == "u" and array.itemsize <= 2:
        if array.size == 0:
            raise InvalidArgument(f"the picture is empty: its shape is {list(array.shape)}")
        return _frame(pixels, order) if array.itemsize == 1 else _deep_picture(pixels, order)
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
