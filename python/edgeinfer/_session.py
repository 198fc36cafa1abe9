"""InferenceSession: a model, and as many runners as there are threads that call it at once."""

from __future__ import annotations

import copy
import os
import warnings
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from . import _c
from ._config import Config, checked_integer, own_passes
from ._errors import Error, InvalidArgument
from ._model import Model, ModelMetadata, NodeArg, Port
from ._optimize import save_optimized
from ._options import GraphOptimizationLevel, RunOptions, SessionOptions
from ._providers import CPU, get_available_providers, warn_of_other_providers
from ._runner import Runner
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
        if self._options.enable_profiling:
            warnings.warn("no profile is written; use the command `edgeinfer bench MODEL --profile`", stacklevel=2)
        source = open_source(path_or_bytes)
        path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, (str, os.PathLike)) else None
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
        _sessions.add(self)

    def _start_runners(self) -> None:
        threads = checked_integer(self._options.intra_op_num_threads, 0, _MOST_THREADS, "intra_op_num_threads")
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
        """Returns the named outputs, or all of them, as arrays that belong to the caller."""
        if self._lost_runners:
            self._start_runners()
        model, idle = self._model, self._idle
        if input_feed.keys() != model.required:
            self._check_input_names(input_feed)
        outputs = self._outputs_named(output_names) if output_names else model.outputs
        try:
            runner = idle.pop()
        except IndexError:
            runner = Runner(model, threads=1)
            self._runners.append(runner)
        try:
            return runner.run(outputs, input_feed, run_options)
        finally:
            if runner is self._first_runner:
                idle.append(runner)
            else:
                idle.appendleft(runner)

    def _check_input_names(self, feed: Mapping[str, Any]) -> None:
        required = [port for port in self._model.inputs if not port.has_default]
        for name in feed:
            if name not in self._model.input_named:
                raise InvalidArgument(f"{self._name}: there is no input {name!r}; the inputs are {_quoted(required)}")
        if missing := [port for port in required if port.name not in feed]:
            raise InvalidArgument(f"{self._name}: the input feed lacks {_quoted(missing)}")

    def _outputs_named(self, names: Sequence[str]) -> list[Port]:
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

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(self, providers: Sequence[Any] | None = None, provider_options: Any = None) -> None:
        warn_of_other_providers(providers)

    def disable_fallback(self) -> None:
        """Without effect: there is no other provider to fall back to."""

    enable_fallback = disable_fallback

    def __getstate__(self) -> dict[str, Any]:
        """A model from a file is pickled as its path, so that its external weights are found again."""
        loaded = {"_model", "_first_runner", "_runners", "_idle"}
        state = {name: value for name, value in vars(self).items() if name not in loaded}
        self._model.files.digests()
        origin = self._origin if isinstance(self._origin, str) else bytes_of(self._origin)
        return {**state, "_origin": origin, "_files": self._model.files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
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
        for runner in self._runners:
            if runner not in self._idle:
                runner.abandon()
                self._lost_runners = True


def _after_fork() -> None:
    for session in _sessions:
        session._after_fork()


_sessions: weakref.WeakSet[InferenceSession] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
