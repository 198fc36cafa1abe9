"""OrtValue: an input or a result that runs use where it lies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _c
from ._arrays import borrowed, dense
from ._devices import OrtMemoryInfo, require_cpu
from ._errors import Error, InvalidArgument
from ._types import CODE_OF_DTYPE, DTYPE_OF_CODE, STORAGE_OF_CODE, onnx_name


def type_code(element_type: Any) -> int:
    """Of a NumPy type, or of ONNX's number for a type."""
    code = element_type if isinstance(element_type, int) else CODE_OF_DTYPE.get(np.dtype(element_type))
    if code not in STORAGE_OF_CODE:
        raise InvalidArgument(f"an OrtValue cannot be made of the element type {element_type}")
    return code


class OrtValue:
    """Made by the class methods, and by runs. A tensor shares its memory with the array that `numpy()` gives."""

    def __init__(self, content: Any, code: int, handle: _c.Handle | None, type_name: str = "") -> None:
        self._content = content  # As `run` would return it.
        self._code = code
        self._handle = handle  # None for an empty optional.
        self._type_name = type_name or f"tensor({onnx_name(code)})"

    @classmethod
    def _over(cls, array: Any, code: int) -> OrtValue:
        return cls(array, code, borrowed(array, code))

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """Shares the array's memory, unless it must be copied to be dense and in native byte order."""
        require_cpu(device_type)
        try:
            array, code, _ = dense(np.asarray(numpy_obj), 0)
        except ValueError as error:
            raise InvalidArgument(f"an OrtValue cannot be made of this array: {error}") from None
        return cls._over(array, type_code(code))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Any, onnx_element_type: int) -> OrtValue:
        """Takes the array's bits as a type of the same width, such as bfloat16."""
        code = type_code(onnx_element_type)
        if data.dtype.itemsize != STORAGE_OF_CODE[code].itemsize:
            raise InvalidArgument(f"{data.dtype} and {onnx_name(code)} differ in width")
        return cls._over(np.asarray(data, order="C").view(STORAGE_OF_CODE[code]), code)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> OrtValue:
        require_cpu(device_type)
        code = type_code(element_type)
        return cls._over(np.zeros(shape, STORAGE_OF_CODE[code]), code)

    @classmethod
    def from_dlpack(cls, data: Any) -> OrtValue:
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return self.has_value() and "seq(tensor" in self._type_name

    def is_sparse_tensor(self) -> bool:
        return False

    def device_name(self) -> str:
        return "cpu"

    def data_type(self) -> str:
        return self._type_name

    def element_type(self) -> int:
        return self._code

    def _tensor(self) -> Any:
        if not self.is_tensor():
            raise Error(f"this OrtValue is {self._type_name if self.has_value() else 'empty'}, not a tensor")
        return self._content

    def shape(self) -> list[int]:
        return list(self._tensor().shape)

    def data_ptr(self) -> int:
        return self._tensor().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._tensor().nbytes

    def numpy(self) -> Any:
        if self._code in STORAGE_OF_CODE and self._code not in DTYPE_OF_CODE:
            raise Error(f"NumPy lacks {onnx_name(self._code)}; add a Cast to the model")
        return self._tensor().view()

    def update_inplace(self, data: Any) -> None:
        target, source = self._tensor(), data._tensor() if isinstance(data, OrtValue) else np.asarray(data)
        if (source.dtype, source.size) != (target.dtype, target.size) or self._code == _c.TYPE_STRING:
            raise InvalidArgument(
                f"{source.dtype} {list(source.shape)} cannot replace the numbers of {self._type_name} {self.shape()}"
            )
        target[...] = source.reshape(target.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()
