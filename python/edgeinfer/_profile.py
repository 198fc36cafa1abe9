"""A session's profile, in the Trace Event Format that Chrome and Perfetto show, with ONNX Runtime's names."""

from __future__ import annotations

import json
import os
import threading
import time
import warnings
from datetime import datetime
from itertools import count
from typing import Any

from ._errors import Error

# About half a million events, which is as much as the viewers open.
_MOST_BYTES = 100 << 20


class Profile:
    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        self._origin = time.monotonic_ns()  # The library's clock too.
        self._stem = f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"[:-3]
        self._spans: list[tuple[str, int, int, int, bytes]] = []
        self._bytes = 0

    def add(self, name: str, start: int, node_events: bytes = b"[]") -> None:
        """A span from `start` until now."""
        if self._bytes < _MOST_BYTES:
            self._spans.append((name, start, time.monotonic_ns(), threading.get_native_id(), node_events))
            self._bytes += len(node_events)

    def _events(self) -> list[dict[str, Any]]:
        events = []
        for name, start, end, thread, node_events in self._spans:
            span: dict[str, Any] = {
                "cat": "Session",
                "name": name,
                "ph": "X",
                "ts": start / 1000,
                "dur": (end - start) / 1000,
            }
            for event in (*json.loads(node_events), {**span, "args": {}}):
                # Tools that read ONNX Runtime's profiles expect whole microseconds.
                since = event["ts"] - self._origin / 1000
                times = {"ts": round(since), "dur": round(since + event["dur"]) - round(since)}
                events.append({**event, **times, "pid": os.getpid(), "tid": thread})
        return events

    def save(self) -> str:
        if self._bytes >= _MOST_BYTES:
            warnings.warn("the profile is full, so it lacks the later runs", stacklevel=3)
        for attempt in count():
            path = f"{self._stem}{f'_{attempt}' if attempt else ''}.json"
            try:
                with open(path, "x") as file:
                    file.write("[\n" + ",\n".join(map(json.dumps, self._events())) + "\n]\n")
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise Error(f"{path}: cannot write the profile: {error.strerror}") from None
        return path
