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
    21: ("uint4", None),
    22: ("int4", None),
    25: ("uint2", None),
    26: ("int2", None),
}

DTYPE_OF_CODE: dict[int, np.dtype[Any]] = {code: np.dtype(name) for code, (_, name) in _TYPES.items() if name}
CODE_OF_DTYPE = {dtype: code for code, dtype in DTYPE_OF_CODE.items()}


def onnx_name(code: int) -> str:
    return _TYPES[code][0] if code in _TYPES else "undefined"
