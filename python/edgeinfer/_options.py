"""The options of a session and of a run, under ONNX Runtime's names."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from . import _c
from ._errors import InvalidArgument
from ._left_out import refusing
from ._source import Path


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class _KnownFieldsOnly:
    """Makes a misspelt option an error, as it is in ONNX Runtime."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no option '{name}'")
        super().__setattr__(name, value)


@dataclass
class SessionOptions(_KnownFieldsOnly):
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: Path = ""
    intra_op_num_threads: int = 0

    # edgeinfer's own.
    half_precision: bool = False
    low_memory: bool = False

    # Accepted, and without effect, apart from the two for profiling.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0

    _dimensions: dict[tuple[int, str], int] = field(default_factory=dict, init=False, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dimensions[_c.DIM_BY_NAME, name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._dimensions[_c.DIM_BY_DENOTATION, denotation] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Kept for `get_session_config_entry`, and otherwise without effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"the session's configuration has no entry '{key}'")
        return self._entries[key]

    def has_providers(self) -> bool:
        return False

    add_external_initializers = refusing("add_external_initializers")
    add_external_initializers_from_files_in_memory = refusing("add_external_initializers_from_files_in_memory")
    add_initializer = refusing("add_initializer")
    add_provider = add_provider_for_devices = set_provider_selection_policy = refusing("other providers")
    register_custom_ops_library = refusing("custom operators")
    set_load_cancellation_flag = refusing("set_load_cancellation_flag")


class RunOptions(_KnownFieldsOnly):
    # edgeinfer's own: in seconds, for each run.
    timeout: float | None = None

    # Accepted, and without effect.
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    only_execute_path_to_fetches: bool = False

    def __init__(self) -> None:
        self._terminate = False
        self._entries: dict[str, str] = {}
        self._running: set[_c.Handle] = set()
        self._lock = threading.RLock()  # A signal handler may set `terminate` while this thread holds it.

    @property
    def terminate(self) -> bool:
        """While true, stops every run that uses these options. Any thread may set it."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        with self._lock:
            self._terminate = bool(value)
            for session in self._running if value else ():
                _c.session_cancel(session)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Kept for `get_run_config_entry`, and otherwise without effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"the run's configuration has no entry '{key}'")
        return self._entries[key]

    add_active_adapter = refusing("LoRA adapters")

    @contextmanager
    def _governing(self, session: _c.Handle) -> Iterator[_c.RunOptions]:
        seconds = 0 if self.timeout is None else self.timeout
        if not 0 <= seconds < 2**32 // 1000:
            raise InvalidArgument(f"the timeout must be None, or between 0 and 49 days in seconds, but is {seconds}")
        try:
            with self._lock:
                self._running.add(session)
                if self._terminate:
                    _c.session_cancel(session)
            yield _c.RunOptions(timeout_ms=max(round(seconds * 1000), 1) if seconds else 0)
        finally:
            with self._lock:
                self._running.discard(session)
                _c.session_resume(session)
