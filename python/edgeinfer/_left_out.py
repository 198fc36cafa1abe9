"""The parts of ONNX Runtime's API that edgeinfer lacks. Their names exist, for annotations, and using one says so."""

from __future__ import annotations

from typing import Any, Callable, NoReturn

from ._errors import left_out

_CLASSES = {
    "AdapterFormat",
    "LoraAdapter",
    "ModelCompiler",
    "ModelPackage",
    "OrtCompileApiFlags",
    "OrtEpDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtHardwareDevice",
    "OrtHardwareDeviceType",
    "OrtSparseFormat",
    "OrtSyncStream",
    "SparseTensor",
}
_FUNCTIONS = {
    "copy_tensors",
    "create_and_register_allocator_v2",
    "get_ep_devices",
    "register_execution_provider_library",
    "set_default_logger_callback",
    "unregister_execution_provider_library",
}


def refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise left_out(name)

    return refuse


class _Refusing(type):
    def __call__(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise left_out(cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else left_out(cls.__name__)


def missing_attribute(name: str) -> Any:
    """For a module's __getattr__."""
    if name in _CLASSES:
        return _Refusing(name, (), {})
    if name in _FUNCTIONS:
        return refusing(name)
    raise AttributeError(f"edgeinfer has no '{name}'; if ONNX Runtime has, edgeinfer leaves it out")
