"""Installing the package into new virtual environments, outside the checkout."""

import sys

import pytest

from support.clients import EMBEDDING, TRIPLET_OF, arm_python, build_wheel
from support.onnx_models import operators_in
from support.program import EXAMPLE, ROOT, TARGET_OF, run

pytestmark = pytest.mark.full


def assert_runs_and_saves(python, command, folder):
    saved = folder / "saved.onnx"
    for model, result in ((EXAMPLE / "model.onnx", saved), (saved, folder / "again.onnx")):
        done = run([*python, EMBEDDING / "classify.py", model, EMBEDDING / "boot.pgm", result], cwd=folder)
        assert (done.stdout, done.stderr) == ("class 9, score 0.984\n", "")
    assert "BatchNormalization" not in operators_in(saved)
    answer = run([*command, "run", saved, EXAMPLE / "boot.png", "--labels", EXAMPLE / "labels.txt", "--top", 1])
    assert "ankle boot" in answer.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_on_this_machine(origin, tmp_path):
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run([sys.executable, "-m", "venv", tmp_path / "env"])
    programs = tmp_path / "env/bin"
    requirement = build_wheel("host", tmp_path) if origin == "wheel" else f"git+file://{ROOT}"
    run([programs / "pip", "install", requirement], cwd=tmp_path)
    assert_runs_and_saves([programs / "python"], [programs / "edgeinfer"], tmp_path)


@pytest.mark.parametrize("board", TRIPLET_OF)
def test_with_debians_arm_python(board, tmp_path):
    wheel = build_wheel(TARGET_OF[board], tmp_path)
    assert "-py3-none-manylinux_2_" in wheel.name
    python = arm_python(board, tmp_path / "env")
    run([*python, "-m", "pip", "install", "--no-index", "--no-compile", wheel], cwd=tmp_path)
    assert_runs_and_saves(python, [ROOT / "scripts/emulate.sh", board, tmp_path / "env/bin/edgeinfer"], tmp_path)
