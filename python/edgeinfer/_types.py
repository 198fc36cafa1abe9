"""Element types: their ONNX numbers and names, and NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np

_TYPES = {
    1: ("float", "float32"),
    2: ("uint8", "uint8"),
    3: ("int8", "int8"),
    4: ("uint16", "uint16"),
    5: ("int16", "int16"),
    6: ("int32", "int32"),
    7: ("int64", "int64"),
    8: ("string", None),
    9: ("bool", "bool"),
    10: ("float16", "float16"),
    11: ("double", "float64"),
    12: ("uint32", "uint32"),
    13: ("uint64", "uint64"),
    16: ("bfloat16", None),
    17: ("float8e4m3fn", None),
    18: ("float8e4m3fnuz", None),
    19: ("float8e5m2", None),
    20: ("float8e5m2fnuz", None),
    21: ("uint4", None),
    22: ("int4", None),
    23: ("float4e2m1", None),
    24: ("float8e8m0", None),
    25: ("uint2", None),
    26: ("int2", None),
    27: ("float6e2m3", None),
    28: ("float6e3m2", None),
}

DTYPE_OF_CODE: dict[int, np.dtype[Any]] = {code: np.dtype(name) for code, (_, name) in _TYPES.items() if name}
CODE_OF_DTYPE = {dtype: code for code, dtype in DTYPE_OF_CODE.items()}
# What holds the bits of an OrtValue. Types narrower than a byte are packed in ONNX Runtime, and not here.
STORAGE_OF_CODE = {**DTYPE_OF_CODE, 16: np.dtype("uint16"), **dict.fromkeys((17, 18, 19, 20, 24), np.dtype("uint8"))}


def onnx_name(code: int) -> str:
    return _TYPES[code][0] if code in _TYPES else "undefined"
