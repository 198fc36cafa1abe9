"""Runs and optimizes ONNX models. `import edgeinfer as ort` stands in for onnxruntime."""

import warnings as _warnings

from . import _c, capi
from ._config import checked_size as _checked_size
from ._devices import OrtAllocatorType, OrtArenaCfg, OrtDevice, OrtMemoryInfo, OrtMemType, create_and_register_allocator
from ._errors import Cancelled, Error, InvalidArgument, Mismatch, OutOfMemory, TimedOut
from ._io_binding import IOBinding
from ._left_out import missing_attribute as __getattr__  # noqa: F401
from ._model import ModelMetadata, NodeArg
from ._optimize import optimize, simplify
from ._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from ._ort_value import OrtValue
from ._pass_names import get_available_passes
from ._providers import get_available_providers, get_device
from ._quantize import quantize
from ._session import InferenceSession
from .generator import Generator
from .pipeline import Pipeline
from .trainer import SGD, AdamW, Schedule, Trainer

__version__: str = _c.decode(_c.version())

__all__ = [
    "IOBinding",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "SessionIOBinding",
    "capi",
    "create_and_register_allocator",
    "enable_telemetry_events",
    "get_build_info",
    "get_version_string",
    "preload_dlls",
    "print_debug_info",
    "set_global_thread_pool_sizes",
    "set_seed",
    "SGD",
    "AdamW",
    "Cancelled",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Generator",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "Mismatch",
    "ModelMetadata",
    "NodeArg",
    "OutOfMemory",
    "Pipeline",
    "RunOptions",
    "Schedule",
    "SessionOptions",
    "TimedOut",
    "Trainer",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_passes",
    "get_available_providers",
    "get_device",
    "limit_memory",
    "optimize",
    "quantize",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "simplify",
]

get_all_providers = get_available_providers
SessionIOBinding = IOBinding


def get_version_string() -> str:
    """The release of ONNX Runtime whose API edgeinfer follows."""
    return "1.32.0"


def get_build_info() -> str:
    return f"edgeinfer {__version__}, standing in for ONNX Runtime {get_version_string()}"


def print_debug_info() -> None:
    print(get_build_info())


def limit_memory(size: int) -> None:
    """Limits the tensors and weights of all sessions together, in bytes. 0 restores the default."""
    _c.check(_c.limit_memory(_checked_size(size, "the memory limit")))


def disable_telemetry_events() -> None:
    """Without effect: edgeinfer sends nothing anywhere."""


def set_default_logger_severity(level: int) -> None:
    """Without effect: the library never logs."""


set_default_logger_verbosity = set_default_logger_severity
enable_telemetry_events = disable_telemetry_events


def preload_dlls(*which: object, **options: object) -> None:
    """Without effect: edgeinfer needs no other libraries."""


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    """Without effect: each session has its own threads."""


def set_seed(seed: int) -> None:
    _warnings.warn("edgeinfer leaves out set_seed; give the model's random operators a 'seed' attribute", stacklevel=2)
