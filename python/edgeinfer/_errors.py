"""The exceptions, under the names of ONNX Runtime's where it has one. Their messages are the command line's."""

from __future__ import annotations

import builtins
import re


class Error(RuntimeError):
    """The base of all the others. The session stays usable."""


class Fail(Error):
    """A bad model or file, or a run that cannot go on."""


class InvalidArgument(Error, ValueError):
    """A bad option, an unknown name, an input of the wrong type or shape, or an index that is out of range."""


class NoSuchFile(Error):
    """The model's file is not there."""


class InvalidProtobuf(Error):
    """The file is not an ONNX model, or is damaged."""


class InvalidGraph(Error):
    """A node has an unknown standard operator, or inputs or attributes that its operator does not take."""


class NotImplemented(Error, builtins.NotImplementedError):
    """A part of ONNX Runtime's API that edgeinfer leaves out."""


class RuntimeException(Error):
    """A fault in edgeinfer itself."""


class OutOfMemory(Fail, MemoryError):
    """The system, or the limit of `limit_memory`, refused an allocation."""


class Cancelled(Fail):
    """`RunOptions.terminate` stopped the run."""


class TimedOut(Cancelled):
    """`RunOptions.timeout` stopped the run."""


class Mismatch(Error):
    """The optimized model gives other answers than the original."""


class Unverifiable(Error):
    """The optimized model could not be compared with the original. It is raised only to keep an old file."""


# The C API has one status for all of these, so its words tell them apart. The first that fits decides.
_FAILURES: tuple[tuple[str, type[Error]], ...] = (
    (r"(node|initializer) .*: (\S+ ){0,3}No such file", Fail),
    (r"No such file or directory", NoSuchFile),
    (r"not an ONNX model|it is (truncated|damaged)|probably truncated|Is a directory", InvalidProtobuf),
    (r"which no node, input or initializer defines|index \S+ is out of range", InvalidArgument),
    (r"does not support: (opset|\w+\.)", Fail),
    (r"does not support: |attribute '|supported types are|required (in|out)put \d+|but takes at most", InvalidGraph),
)


def failure(message: str) -> Error:
    return next((kind for words, kind in _FAILURES if re.search(words, message)), Fail)(message)


def left_out(feature: str, advice: str = "see docs/python.md for what it has") -> Error:
    return NotImplemented(f"edgeinfer, which stands in for onnxruntime here, leaves out {feature}; {advice}")
