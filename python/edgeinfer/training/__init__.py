"""ONNX Runtime 1.19.2's on-device training API. Its scripts run with `edgeinfer` in their imports."""

from . import api, artifacts

__all__ = ["api", "artifacts"]
