"""The classes that ONNX Runtime defines in Python."""

from edgeinfer._devices import OrtDevice
from edgeinfer._io_binding import IOBinding
from edgeinfer._ort_value import OrtValue
from edgeinfer._session import InferenceSession

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue", "Session"]
