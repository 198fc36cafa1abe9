"""All of ONNX's own test cases, for edgeinfer and, as a yardstick, for ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import pytest

import onnx
from support.onnx_models import judge
from support.onnx_suite import onnx_suite, read_values
from support.program import ARM_ONLY_WHEN_FULL, Program

CASE_COUNT = 2251


def all_cases():
    cases = [str(path.parent.relative_to(onnx_suite())) for path in sorted(onnx_suite().glob("*/*/model.onnx"))]
    assert len(cases) == CASE_COUNT
    return cases


def report_of(board, level):
    lines = Program(board)("test", "--opt", level, *all_cases(), cwd=onnx_suite(), status=1).stdout.splitlines()
    return {line.removeprefix("PASS ") for line in lines if line.startswith("PASS ")}, lines


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
@pytest.mark.parametrize("level", ["none", "all"])
def test_only_the_listed_cases_fail(board, level):
    listing = Path(__file__).with_name("backend_failures.txt").read_text().splitlines()
    reasons = dict(line.split(" ", 1) for line in listing if not line.startswith("#"))
    passed, report = report_of(board, level)
    assert [line for line in report if line.startswith("FAIL ") and line[5:].split(":")[0] not in reasons] == []
    assert [case for case, reason in reasons.items() if case in passed and not reason.startswith("either")] == []
    assert len(passed) >= CASE_COUNT - len(reasons)


def agrees(got, want, tolerance):
    if isinstance(want, list):
        return len(got) == len(want) and all(agrees(*pair, tolerance) for pair in zip(got, want, strict=True))
    if want is None or got is None:
        return got is want
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    return np.allclose(got, want, equal_nan=True, **tolerance) if want.dtype.kind == "f" else np.array_equal(got, want)


def onnxruntime_passes(case):
    """Its Python API cannot take the types that NumPy lacks, so such a case passes if it loads."""
    graph = onnx.load(case / "model.onnx").graph
    settings = case / "data.json"
    tolerance = json.loads(settings.read_text()) if settings.exists() else {"rtol": 1e-3, "atol": 1e-7}
    try:
        session = judge(case / "model.onnx")
        for data in case.glob("test_data_set_*"):
            feed, expected = read_values(data, "input", graph.input), read_values(data, "output", graph.output)
            if any(isinstance(v, np.ndarray) and v.dtype.isbuiltin == 2 for v in [*feed.values(), *expected.values()]):
                continue
            if not agrees(session.run(None, feed), list(expected.values()), tolerance):
                return False
    except Exception:  # Its exceptions have no other base.
        return False
    return True


@pytest.mark.full
def test_more_cases_pass_than_with_onnxruntime():
    ours = len(report_of("host", "all")[0])
    theirs = sum(onnxruntime_passes(onnx_suite() / case) for case in all_cases())
    print(f"of {CASE_COUNT} cases, edgeinfer passes {ours} and ONNX Runtime {theirs}")
    assert ours > theirs > CASE_COUNT // 2
