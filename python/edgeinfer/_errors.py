"""The exceptions. Their messages are the command line's."""


class Error(RuntimeError):
    """A bad model or file, or a run that cannot go on. The session stays usable."""


class InvalidArgument(Error, ValueError):
    """A bad option, an unknown name, or an input of the wrong type or shape."""


class OutOfMemory(Error, MemoryError):
    """The system, or the limit of `limit_memory`, refused an allocation."""


class Cancelled(Error):
    """`RunOptions.terminate` stopped the run."""


class TimedOut(Cancelled):
    """`RunOptions.timeout` stopped the run."""


class Mismatch(Error):
    """The optimized model gives other answers than the original."""


class Unverifiable(Error):
    """The optimized model could not be compared with the original. It is raised only to keep an old file."""
