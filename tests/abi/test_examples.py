"""The examples, built outside the tree against an installed copy that has since been moved."""

import os
import sys

import pytest

from support.clients import Installation
from support.onnx_models import operators_in
from support.program import ROOT, run

ANSWER = "class 9, score 0.984\n"


@pytest.fixture
def prefix(tmp_path):
    return Installation("host", tmp_path / "installed").prefix.rename(tmp_path / "moved")


@pytest.fixture
def examples(prefix):
    return prefix / "share/edgeinfer/examples/embedding"


def test_with_cmake(prefix, examples, tmp_path):
    build = tmp_path / "build"
    run(["cmake", "-S", examples, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"])
    run(["cmake", "--build", build])
    arguments = ["../fashion/model.onnx", "boot.pgm"]
    assert run([build / "classify", *arguments], cwd=examples).stdout == ANSWER
    assert run([build / "classify_in_threads", *arguments, "boot.pgm"], cwd=examples).stdout == "class 9\n" * 2
    assert "absent.onnx: " in run([build / "classify", "absent.onnx", "boot.pgm"], cwd=examples, status=1).stderr
    for program in (build / "find_in_c", build / "find_in_cxx"):
        command = [program, "../fashion/model.onnx", "../fashion/boot.png"]
        assert run([*command, "--top=1"], cwd=examples).stdout == "ankle boot 0.98\n"
        assert "there is no flag --tip" in run([*command, "--tip=1"], cwd=examples, status=1).stderr


@pytest.mark.parametrize("static", [False, True])
def test_with_pkg_config(prefix, examples, static, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = run(["pkg-config", "--cflags", "--libs", *["--static"] * static, "edgeinfer"], env=env).stdout.split()
    run(["cc", examples / "classify.c", "-o", tmp_path / "classify", *["-static"] * static, *flags])
    assert run([tmp_path / "classify", "../fashion/model.onnx", "boot.pgm"], cwd=examples, env=env).stdout == ANSWER


def test_in_python(examples, tmp_path):
    command = [sys.executable, "classify.py", "../fashion/model.onnx", "boot.pgm", tmp_path / "saved.onnx"]
    assert run(command, cwd=examples, env={**os.environ, "PYTHONPATH": f"{ROOT}/build/host/python"}).stdout == ANSWER
    assert "BatchNormalization" not in operators_in(tmp_path / "saved.onnx")
