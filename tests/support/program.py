"""Starts the built programs, on the host or on an emulated board."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("EDGEINFER_SHARED", ROOT.parent / "shared"))
CASES = ROOT / "tests/cases"
EXAMPLE = ROOT / "examples/fashion"
TARGET_OF = {
    "host": "host",
    "pi2": "armv7",
    "pi3": "aarch64",
    "pi3-32": "armv7",
    "pi4": "aarch64",
    "pi5": "aarch64",
    "pi5-32": "armv7",
}
ONE_PER_TARGET = ["host", "pi2", "pi4"]
ARM_ONLY_WHEN_FULL = ["host", *(pytest.param(board, marks=pytest.mark.full) for board in ("pi2", "pi4"))]


def cases(*groups):
    """The folders of these groups of tests/cases, as test parameters."""
    found = [model.parent for group in groups for model in sorted((CASES / group).glob("*/model.onnx"))]
    assert found
    return [pytest.param(case, id=case.name) for case in found]


def real_models():
    """The folders of the published models as test parameters, or one skipped parameter without them."""
    found = [pytest.param(model.parent, id=model.parent.name) for model in sorted(SHARED.glob("models/*/model.onnx"))]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason=f"{SHARED} is not there"))]


def run(command, status=0, **options):
    """Runs a command, which must exit with `status` unless that is None."""
    options.setdefault("cwd", ROOT)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=3000, **options)
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def cap_memory():
    """For `preexec_fn`: 1 GB of address space."""
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


class Program:
    def __init__(self, board, name="edgeinfer", variant=""):
        """`board` may also be "sanitize", for the host's sanitized build."""
        self.path = ROOT / "build" / (TARGET_OF.get(board, board) + variant) / name
        self.command = [self.path] if board in ("host", "sanitize") else [ROOT / "scripts/emulate.sh", board, self.path]

    def __call__(self, *arguments, **options):
        return run([*self.command, *arguments], **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, status=1, **options):
        done = self(*arguments, status=status, **options)
        assert done.stdout == ""
        return done.stderr
