"""InferenceSession: a model, and as many runners as there are threads that call it at once."""

from __future__ import annotations

import copy
import os
import sys
import time
import warnings
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

from . import _c
from ._config import Config, checked_integer, own_passes
from ._errors import Error, InvalidArgument
from ._io_binding import IOBinding
from ._left_out import refusing
from ._model import Model, ModelMetadata, NodeArg, Port
from ._optimize import save_optimized
from ._options import GraphOptimizationLevel, RunOptions, SessionOptions
from ._ort_value import OrtValue
from ._profile import Profile
from ._providers import CPU, get_available_providers, warn_of_other_providers
from ._runner import Destinations, Runner
from ._source import ModelLike, bytes_of, open_source

_MOST_THREADS = 256


def _config_of(options: SessionOptions) -> Config:
    level = GraphOptimizationLevel(options.graph_optimization_level)
    config = Config(_c.LEVEL_BASIC if level == GraphOptimizationLevel.ORT_ENABLE_BASIC else _c.LEVEL_ALL)
    if level == GraphOptimizationLevel.ORT_DISABLE_ALL:
        config.skip(own_passes())  # EI_LEVEL_NONE would also give up the fast kernels, which ONNX Runtime keeps.
    for (kind, name), size in options._dimensions.items():
        config.override_dimension(kind, name, size)
    return config


def _quoted(ports: Sequence[Port]) -> str:
    return ", ".join(f"'{port.name}'" for port in ports) or "none"


class InferenceSession:
    """A loaded model. Any number of threads may run it at once, and they share its weights."""

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **ignored: Any,
    ) -> None:
        if not isinstance(sess_options, (SessionOptions, type(None))):
            raise TypeError(f"sess_options must be an edgeinfer.SessionOptions, not {type(sess_options).__name__}")
        warn_of_other_providers(providers)
        self._options = copy.deepcopy(sess_options or SessionOptions())
        self._start_profile()
        start = time.monotonic_ns()
        source = open_source(path_or_bytes)
        path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, (str, os.PathLike)) else None
        # Programs read these private attributes of ONNX Runtime's sessions, and `_model_bytes`.
        self._model_path, self._sess_options = path, self._options
        self._providers, self._provider_options = self.get_providers(), self.get_provider_options()
        self._name = "model" if path is None else path
        # What a pickle is made from. An open file would cost a descriptor for each session.
        self._origin = source if path is None else os.path.abspath(path)
        saved = self._options.optimized_model_filepath
        if saved and path is not None and os.path.exists(saved) and os.path.samefile(saved, path):
            raise InvalidArgument(f"{path}: optimized_model_filepath would replace the model; choose another name")
        self._model = self._load_model(source)
        self._start_runners()
        if saved:
            save_optimized(source, _config_of(self._options), saved)
        if self._profile:
            self._profile.add("session_initialization", start)
        _sessions.add(self)

    def _start_profile(self) -> None:
        self._profile = Profile(self._options.profile_file_prefix) if self._options.enable_profiling else None
        self._profiling_start_time_ns = self._profile.start_time_ns if self._profile else 0

    def _start_runners(self) -> None:
        threads = max(checked_integer(self._options.intra_op_num_threads, -1, _MOST_THREADS, "intra_op_num_threads"), 0)
        self._background: ThreadPoolExecutor | None = None
        # The first runner has the worker threads, and is taken first, from the right. Those that are made for
        # concurrent calls have none, or the cores would be oversubscribed.
        self._first_runner = Runner(self._model, threads)
        self._runners = [self._first_runner]
        self._idle = deque(self._runners)
        self._lost_runners = False

    def _load_model(self, source: _c.Handle) -> Model:
        options = self._options
        flags = _c.MODEL_HALF_PRECISION * bool(options.half_precision) | _c.MODEL_LOW_MEMORY * bool(options.low_memory)
        while True:
            try:
                return Model(source, _config_of(options), flags, self._name)
            except Error as error:
                # ONNX Runtime ignores the override of a dimension that the model lacks, and scripts rely on that.
                # In a saved model, though, a mistyped name would leave its dimension free for good.
                unknown = [key for key in options._dimensions if f"has a free dimension '{key[1]}'" in str(error)]
                if not unknown or options.optimized_model_filepath:
                    raise
                warnings.warn(f"{error}. That override is ignored", stacklevel=3)
                del options._dimensions[unknown[0]]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named outputs, or all of them, and returns them as arrays that belong to the caller."""
        return self._run(self._outputs_named(output_names), input_feed, run_options, None)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """The results are computed where they then lie, and a later run can read them there."""
        outputs = self._outputs_named(output_names)
        return self._run(outputs, input_dict_ort_values, run_options, [None] * len(outputs))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if iobinding._session is not self:
            raise InvalidArgument(f"{self._name}: this IOBinding belongs to another session")
        if not iobinding._destinations:
            raise InvalidArgument(f"{self._name}: no output is bound; call bind_output()")
        names, destinations = list(iobinding._destinations), list(iobinding._destinations.values())
        iobinding._results = {}  # Their memory is used again, unless the caller holds them.
        results = self._run(self._outputs_named(names), iobinding._inputs, run_options, destinations)
        iobinding._results = dict(zip(names, results))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Returns at once. Another thread runs the calls in order, and then callback(results, user_data, error)."""
        outputs, feed = self._outputs_named(output_names), dict(input_feed)
        self._check_input_names(feed)

        def run_and_call_back() -> None:
            try:
                results, message = self._run(outputs, feed, run_options, None), ""
            except Exception as error:
                results, message = [], str(error)
            try:
                callback(results, user_data, message)
            except Exception:  # Nobody waits for this call, so nobody else would show it.
                sys.excepthook(*sys.exc_info())

        if self._background is None:
            self._background = ThreadPoolExecutor(max_workers=1, thread_name_prefix="edgeinfer")
        self._background.submit(run_and_call_back)

    def _run(
        self,
        outputs: Sequence[Port],
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None,
        destinations: Destinations | None,
    ) -> list[Any]:
        if self._lost_runners:
            self._start_runners()
        model, idle = self._model, self._idle
        if input_feed.keys() != model.required:
            self._check_input_names(input_feed)
        try:
            runner = idle.pop()
        except IndexError:
            runner = Runner(model, threads=1)
            self._runners.append(runner)
        try:
            return runner.run(outputs, input_feed, run_options, destinations, self._profile)
        finally:
            if runner is self._first_runner:
                idle.append(runner)
            else:
                idle.appendleft(runner)

    def _require_input(self, name: str) -> None:
        if name not in self._model.input_named:
            known = _quoted([port for port in self._model.inputs if not port.has_default])
            raise InvalidArgument(f"{self._name}: there is no input {name!r}; the inputs are {known}")

    def _check_input_names(self, feed: Mapping[str, Any]) -> None:
        for name in feed:
            self._require_input(name)
        if missing := [port for port in self._model.inputs if not port.may_be_left_out and port.name not in feed]:
            raise InvalidArgument(f"{self._name}: the input feed lacks {_quoted(missing)}")

    def _outputs_named(self, names: Sequence[str] | None) -> list[Port]:
        if not names:
            return self._model.outputs
        if isinstance(names, str):
            raise TypeError(f"output_names must be a list of names or None; write [{names!r}]")
        try:
            return [self._model.output_named[name] for name in names]
        except KeyError as error:
            known = _quoted(self._model.outputs)
            raise InvalidArgument(f"{self._name}: there is no output {error}; the outputs are {known}") from None

    def get_inputs(self) -> list[NodeArg]:
        return [port.describe() for port in self._model.inputs if not port.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [port.describe() for port in self._model.inputs if port.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [port.describe() for port in self._model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return self._model.metadata()

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def end_profiling(self) -> str:
        """Writes the profile, and returns the file's name, which is empty if none was being taken."""
        path = self._profile.save() if self._profile else ""
        self._profile = None
        return path

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start_time_ns

    def create_ortvalue_from_shape_and_type(self, shape: Sequence[int], element_type: Any, *device: Any) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(shape, element_type, *device)

    @property
    def _model_bytes(self) -> bytes | None:
        return None if isinstance(self._origin, str) else bytes_of(self._origin)

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(self, providers: Sequence[Any] | None = None, provider_options: Any = None) -> None:
        warn_of_other_providers(providers)

    def disable_fallback(self) -> None:
        """Without effect: there is no other provider to fall back to."""

    enable_fallback = disable_fallback
    get_tuning_results = set_tuning_results = refusing("tuning")
    get_input_epdevices = get_input_memory_infos = get_output_memory_infos = refusing("lists of devices")
    release_captured_graph = refusing("captured graphs")
    run_with_ortvaluevector = refusing("run_with_ortvaluevector")
    set_ep_dynamic_options = get_provider_graph_assignment_info = refusing("other providers")

    def __getstate__(self) -> dict[str, Any]:
        """A model from a file is pickled as its path, so that its external weights are found again."""
        loaded = {"_model", "_first_runner", "_runners", "_idle", "_background", "_profile"}
        state = {name: value for name, value in vars(self).items() if name not in loaded}
        self._model.files.digests()
        origin = self._origin if isinstance(self._origin, str) else bytes_of(self._origin)
        return {**state, "_origin": origin, "_files": self._model.files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_profile()
        pickled_files = vars(self).pop("_files")
        source = open_source(state["_origin"])
        if not isinstance(self._origin, str):
            self._origin = source
        self._model = self._load_model(source)
        self._model.files.require_same_content(pickled_files, self._name)
        self._start_runners()
        _sessions.add(self)

    def _after_fork(self) -> None:
        """A run that another thread had begun never ends in the child."""
        self._background = None
        for runner in self._runners:
            if runner not in self._idle:
                runner.abandon()
                self._lost_runners = True


def _after_fork() -> None:
    for session in _sessions:
        session._after_fork()


_sessions: weakref.WeakSet[InferenceSession] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
