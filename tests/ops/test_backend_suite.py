"""ONNX's own test cases that use only the default domain and plain numeric inputs and outputs."""

from pathlib import Path

import pytest

import onnx
from onnx import TensorProto
from support.cases import ONNX_CASES
from support.program import ARM_ONLY_WHEN_FULL, Program

PLAIN = {
    getattr(TensorProto, name)
    for name in [
        "FLOAT",
        "FLOAT16",
        "DOUBLE",
        "BOOL",
        *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)),
    ]
}


def is_plain(path):
    graph = onnx.load(path).graph
    types_are_plain = all(value.type.tensor_type.elem_type in PLAIN for value in [*graph.input, *graph.output])
    return types_are_plain and all(node.domain in ("", "ai.onnx") for node in graph.node)


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
@pytest.mark.parametrize("level", ["none", "all"])
def test_only_the_listed_cases_fail(board, level):
    cases = [
        str(path.parent.relative_to(ONNX_CASES)) for path in sorted(ONNX_CASES.glob("*/*/model.onnx")) if is_plain(path)
    ]
    assert len(cases) == 1574
    lines = Path(__file__).with_name("backend_failures.txt").read_text().splitlines()
    reasons = dict(line.split(" ", 1) for line in lines if not line.startswith("#"))

    report = Program(board)("test", "--opt", level, *cases, cwd=ONNX_CASES, status=1).stdout.splitlines()
    passed = {line.removeprefix("PASS ") for line in report if line.startswith("PASS ")}
    assert [line for line in report if line.startswith("FAIL ") and line[5:].split(":")[0] not in reasons] == []
    assert [case for case, reason in reasons.items() if case in passed and not reason.startswith("random")] == []
    assert len(passed) >= len(cases) - len(reasons) >= 1550
