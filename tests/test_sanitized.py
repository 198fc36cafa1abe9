"""The C++ tests and the cases, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import re

import pytest
from test_backend_suite import DATA

from support.program import EXAMPLE, Program, shared_cases

SHARDS = 2
LEVELS = ["none", "all"]


@pytest.fixture(autouse=True)
def own_status_for_findings(monkeypatch):
    """A sanitizer's usual status, 1, is also that of a refusal."""
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:allocator_may_return_null=1")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


@pytest.mark.parametrize("shard", range(SHARDS))
def test_cpp(shard, monkeypatch):
    monkeypatch.setenv("GTEST_TOTAL_SHARDS", str(SHARDS))
    monkeypatch.setenv("GTEST_SHARD_INDEX", str(shard))
    done = Program("sanitize", "edgeinfer_tests")("--gtest_brief=1")
    assert int(re.search(r"PASSED  \] (\d+)", done.stdout)[1]) > 20


def test_bundled_picture_and_saving(tmp_path):
    flags = ["--labels", EXAMPLE / "labels.txt", "--top", 1, "--save-optimized", tmp_path / "saved.onnx"]
    assert "ankle boot" in Program("sanitize")("run", EXAMPLE / "model.onnx", EXAMPLE / "boot.png", *flags).stdout


@pytest.mark.parametrize("level", LEVELS)
def test_seeds_and_regressions(level, shared):
    Program("sanitize")("test", shared / "cases/seeds", shared / "cases/regressions", "--opt", level)


def test_invalid_models(shared):
    models = list((shared / "cases/invalid").glob("*.onnx"))
    assert models
    for model in models:
        assert str(model) in Program("sanitize").error("run", model)


@pytest.mark.parametrize("level", LEVELS)
def test_onnx_operator_cases(level):
    """test_backend_suite.py says which may fail. Here the unsupported ones, too, must only be refused."""
    report = Program("sanitize")("test", DATA / "node", "--opt", level, status=1).stdout
    assert report.count("PASS ") > 1400


@pytest.mark.full
@pytest.mark.parametrize("case", shared_cases("models"))
def test_models(case):
    Program("sanitize")("test", case)
