"""Between the type names of a session's inputs and outputs, and the types of NumPy, PyTorch and ONNX."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from edgeinfer import InferenceSession, InvalidArgument, NodeArg
from edgeinfer._types import DTYPE_OF_CODE, STORAGE_OF_CODE, onnx_name

_CODE_OF_TYPE = {f"tensor({onnx_name(code)})": code for code in STORAGE_OF_CODE}


def _found(table: dict[Any, Any], key: Any) -> Any:
    if key not in table:
        raise InvalidArgument(f"there is no counterpart of {key}")
    return table[key]


def _types(*lists: list[NodeArg]) -> dict[str, str]:
    return {port.name: port.type for port in chain(*lists)}


def _io_types(session: InferenceSession, convert: Any) -> dict[str, Any]:
    return {name: convert(kind) for name, kind in _types(session.get_inputs(), session.get_outputs()).items()}


class TypeHelper:
    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        return _found(_types(ort_session.get_inputs()), name)

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        return _found(_types(ort_session.get_outputs()), name)

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return _found(_CODE_OF_TYPE, ort_type)

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return _found(DTYPE_OF_CODE, _found(_CODE_OF_TYPE, ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        import torch

        if ort_type == "tensor(bfloat16)":
            return torch.bfloat16
        return TypeHelper.numpy_type_to_torch_type(TypeHelper.ort_type_to_numpy_type(ort_type))

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: Any) -> Any:
        import torch

        return getattr(torch, np.dtype(numpy_type).name)

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> Any:
        return np.dtype(str(torch_type).removeprefix("torch.")).type

    @staticmethod
    def get_io_onnx_type_map(ort_session: InferenceSession) -> dict[str, int]:
        return _io_types(ort_session, TypeHelper.ort_type_to_onnx_type)

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        return _io_types(ort_session, TypeHelper.ort_type_to_numpy_type)

    @staticmethod
    def get_io_torch_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        return _io_types(ort_session, TypeHelper.ort_type_to_torch_type)
