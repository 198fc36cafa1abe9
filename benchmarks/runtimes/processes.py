"""Starts the programs that the benchmark measures."""

import os
import subprocess
from collections.abc import Sequence


class Failure(Exception):
    """A runtime gave no figure, or a wrong answer."""


def output_of(command: Sequence[object], text: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", **variables}
    done = subprocess.run(words, input=text, capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode != 0:
        raise Failure(f"{' '.join(words)} failed with status {done.returncode}:\n{done.stderr[-1000:]}")
    return done
