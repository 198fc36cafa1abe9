"""A loaded model, and what it says about itself."""

from __future__ import annotations

from ctypes import byref
from dataclasses import dataclass
from typing import Any

from . import _c
from ._config import Config
from ._files import ModelFiles
from ._types import onnx_name


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[Any]  # A size, the name of a free dimension, or None for one without a name.


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class Port:
    def __init__(self, index: int, port: int) -> None:
        self.index = index
        self.name = _c.decode(_c.port_name(port))
        self._info = info = _c.TensorInfo()
        _c.check(_c.port_info(port, byref(info)))
        self.type: int = info.type
        self.has_default = bool(info.flags & _c.TENSOR_HAS_DEFAULT)
        self.is_optional = bool(info.flags & _c.TENSOR_OPTIONAL)
        self.may_be_left_out = self.has_default or self.is_optional
        self.is_sequence = bool(info.flags & _c.TENSOR_SEQUENCE)
        key_type = _c.TYPE_INT64 if info.flags & _c.TENSOR_INTEGER_KEYS else _c.TYPE_STRING
        self.key_type = key_type if info.flags & _c.TENSOR_MAP else 0
        self._dim_names = _c.texts(_c.port_dim_name, port)
        keys = _c.texts(_c.port_key, port)
        self.keys: list[Any] = [int(key) for key in keys] if info.flags & _c.TENSOR_INTEGER_KEYS else keys

    def describe(self) -> NodeArg:
        kind, shape = f"tensor({onnx_name(self.type)})", []
        if self.keys:
            kind = f"seq(map({'string' if isinstance(self.keys[0], str) else 'int64'},{kind}))"
        elif self.is_sequence:
            kind = f"map({onnx_name(self.key_type)},{kind})" if self.key_type else f"seq({kind})"
        else:
            shape = [size if size >= 0 else name or None for size, name in zip(self._info.dims, self._dim_names)]
        return NodeArg(self.name, f"optional({kind})" if self.is_optional else kind, shape)


class Model:
    def __init__(self, source: _c.Handle, config: Config, flags: int, name: str) -> None:
        options = _c.ModelOptions(flags=flags)
        self.handle = _c.Handle(_c.model_free, _c.model_load, source, byref(config.struct), byref(options))
        self.name = name
        self.files = ModelFiles(_c.decode(_c.model_property(self.handle, b"files")))
        self.inputs = [Port(*entry) for entry in enumerate(_c.entries(_c.model_input, self.handle))]
        self.outputs = [Port(*entry) for entry in enumerate(_c.entries(_c.model_output, self.handle))]
        self.input_named = {port.name: port for port in self.inputs}
        self.output_named = {port.name: port for port in self.outputs}
        self.required = {port.name for port in self.inputs if not port.may_be_left_out}

    def metadata(self) -> ModelMetadata:
        def text(name: str) -> str:
            return _c.decode(_c.model_property(self.handle, name.encode()))

        keys, values = (_c.texts(part, self.handle) for part in (_c.model_metadata_key, _c.model_metadata_value))
        return ModelMetadata(
            producer_name=text("producer_name"),
            graph_name=text("graph_name"),
            graph_description=text("graph_description"),
            domain=text("domain"),
            description=text("description"),
            version=int(text("version")),
            custom_metadata_map=dict(zip(keys, values)),
        )
