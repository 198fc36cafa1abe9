"""The modules from which programs import ONNX Runtime's exceptions and classes.

Their imports are absolute, because they are also loaded under the name `onnxruntime.capi`.
"""

from . import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
