"""Lets Python's signal handlers run during a long inference, so that Ctrl-C stops it."""

from __future__ import annotations

from collections.abc import Generator

from . import _c


def _polls(raised: list[BaseException]) -> Generator[int, object, None]:
    # A pending handler runs as soon as any Python code does. In a plain callback that is before its `try`, and ctypes
    # would print and drop the KeyboardInterrupt. A generator resumes inside its `try`.
    while True:
        try:
            yield int(bool(raised))
            while True:
                yield int(bool(raised))
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


class SignalWatch:
    """An ei_poll_function that cancels the run once a handler has raised, and keeps what it raised."""

    def __init__(self) -> None:
        self.raised: list[BaseException] = []
        polls = _polls(self.raised)
        next(polls)
        self.poll = _c.PollFunction(polls.send)
