"""IOBinding: the inputs and outputs of a session's runs, named once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Memory
from ._devices import require_cpu
from ._errors import Error, InvalidArgument
from ._ort_value import OrtValue, type_code
from ._types import STORAGE_OF_CODE

if TYPE_CHECKING:
    from ._session import InferenceSession


def _at_address(element_type: Any, shape: Sequence[int], pointer: int) -> OrtValue:
    code = type_code(element_type)
    if 0 in shape:  # PyTorch gives an empty tensor no address.
        return OrtValue.ortvalue_from_shape_and_type(shape, code)
    if not pointer:
        raise InvalidArgument("buffer_ptr is null")
    return OrtValue._over(np.asarray(Memory(pointer, shape, STORAGE_OF_CODE[code])), code)


class IOBinding:
    """Each run reads the bound inputs' memory as it is then. Memory given by its address must outlive the binding."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._destinations: dict[str, OrtValue | None] = {}  # None where each run allocates the result.
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        holds_numbers = isinstance(arr_on_cpu, np.ndarray) and arr_on_cpu.dtype.kind in "biuf"
        is_dense = holds_numbers and arr_on_cpu.flags.c_contiguous and arr_on_cpu.dtype.isnative
        self._bind_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu) if is_dense else arr_on_cpu)

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        require_cpu(device_type)
        self._bind_input(name, _at_address(element_type, shape, buffer_ptr))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_input(name, ortvalue)

    def _bind_input(self, name: str, value: Any) -> None:
        self._session._require_input(name)
        self._inputs[name] = value

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_cpu(device_type)
        if buffer_ptr is None:
            return self._bind_output(name, None)
        if element_type is None or shape is None:
            raise InvalidArgument(f"output '{name}': with buffer_ptr, give element_type and shape too")
        return self._bind_output(name, _at_address(element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if not ortvalue._tensor().flags.writeable:
            raise InvalidArgument(f"output '{name}': the OrtValue's array is read-only")
        self._bind_output(name, ortvalue)

    def _bind_output(self, name: str, destination: OrtValue | None) -> None:
        self._session._outputs_named([name])
        self._destinations[name] = destination
        self._results.pop(name, None)

    def get_outputs(self) -> list[OrtValue]:
        """Of the last run, in the order in which they were first bound."""
        values = []
        for name, destination in self._destinations.items():
            value = destination or self._results.get(name)
            if value is None:
                raise Error(f"output '{name}' has no value until run_with_iobinding() has succeeded")
            values.append(value)
        return values

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value.numpy().copy() if value.is_tensor() else value._content for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._destinations.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Without effect: there is no other device to wait for."""

    synchronize_outputs = synchronize_inputs
