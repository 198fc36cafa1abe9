"""The C++ tests and the cases, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import pytest

from support.gtest import FOLDERS, passed_tests, written_tests
from support.onnx_suite import onnx_suite
from support.program import CASES, EXAMPLE, Program, real_models

LEVELS = ["none", "all"]


@pytest.fixture(autouse=True)
def own_status_for_findings(monkeypatch):
    """A sanitizer's usual status, 1, is also that of a refusal."""
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:allocator_may_return_null=1")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


@pytest.mark.parametrize("folder", FOLDERS)
def test_cpp(folder):
    assert passed_tests("sanitize", folder) == written_tests("sanitize", folder)


def test_bundled_picture_and_saving(tmp_path):
    flags = ["--labels", EXAMPLE / "labels.txt", "--top", 1, "--save-optimized", tmp_path / "saved.onnx"]
    assert "ankle boot" in Program("sanitize")("run", EXAMPLE / "model.onnx", EXAMPLE / "boot.png", *flags).stdout


@pytest.mark.parametrize("level", LEVELS)
def test_cases(level):
    Program("sanitize")("test", CASES / "seeds", CASES / "regressions", CASES / "reports", "--opt", level)


def test_invalid_models():
    models = list((CASES / "invalid").glob("*.onnx"))
    assert models
    for model in models:
        assert str(model) in Program("sanitize").error("run", model)


@pytest.mark.parametrize("level", LEVELS)
def test_onnx_operator_cases(level):
    """test_backend_suite.py says which may fail. Here the unsupported ones, too, must only be refused."""
    report = Program("sanitize")("test", onnx_suite() / "node", "--opt", level, status=1).stdout
    assert report.count("PASS ") > 2000


@pytest.mark.full
@pytest.mark.parametrize("case", real_models())
def test_models(case):
    Program("sanitize")("test", case)
