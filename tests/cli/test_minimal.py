"""The program that EDGEINFER_MINIMAL=ON builds."""

import json
import shutil

import numpy as np
import pytest

import onnx
from onnx import numpy_helper
from support.onnx_models import operators_in, save_model
from support.program import CASES, EXAMPLE, ROOT, TARGET_OF, Program, run

pytestmark = pytest.mark.full
# Of version 0.1.0's whole program, stripped.
RELEASED_BYTES = {"pi2": 3_200_000, "pi4": 4_600_000}
MODEL, TENSOR = EXAMPLE / "model.onnx", EXAMPLE / "test_data_set_0/input_0.pb"


@pytest.fixture(params=RELEASED_BYTES)
def minimal(request):
    return Program(request.param, variant="-minimal")


@pytest.mark.parametrize("board", RELEASED_BYTES)
def test_size(board, tmp_path):
    build = ROOT / f"build/{TARGET_OF[board]}-minimal"
    assert not {"libmedia.a", "libpipeline.a"} & {file.name for file in build.iterdir()}
    run(["cmake", "--install", build, "--prefix", tmp_path, "--strip"])
    assert (tmp_path / "bin/edgeinfer").stat().st_size <= RELEASED_BYTES[board]
    assert not (tmp_path / "share/doc/edgeinfer/licences/libpng").exists()


def test_commands(minimal, tmp_path):
    minimal("test", EXAMPLE, CASES / "seeds")
    minimal("check", MODEL)
    assert minimal.json("inspect", MODEL)["inputs"]
    assert minimal.json("bench", MODEL, "--runs", 2, "--warmup", 0)["runs"] == 2
    assert "seeded random values" in minimal("run", MODEL).stderr
    assert " verified: " in minimal("optimize", MODEL, TENSOR, "-o", tmp_path / "saved.onnx").stderr
    assert "BatchNormalization" not in operators_in(tmp_path / "saved.onnx")


def test_tensor_files(minimal, tmp_path):
    (output,) = json.loads(minimal("run", MODEL, TENSOR, "-o", tmp_path / "out.pb", "--json").stdout)["outputs"]
    got, want = (
        numpy_helper.to_array(onnx.load_tensor(path)) for path in (tmp_path / "out.pb", TENSOR.with_name("output_0.pb"))
    )
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-5)
    np.testing.assert_array_equal(np.float32(output["values"]).reshape(output["shape"]), got)


def test_names_and_numbers(minimal, tmp_path):
    model = save_model(tmp_path / "m.onnx", "g (float[2] a, float[1] b) => (float[2] y) { y = Sub(a, b) }")
    onnx.save_tensor(numpy_helper.from_array(np.float32([5, 7]), "b"), tmp_path / "t.pb")
    assert "y: float32 [2]\n  [4, 6]" in minimal("run", model, "b=1", f"a={tmp_path}/t.pb").stdout
    assert "'a'" in minimal.error("run", model, "b=1")


def test_refusals(minimal, tmp_path):
    assert "leaves this operator out" in minimal.error("run", CASES / "reports/text_pipeline_words/model.onnx")
    assert "reads only ONNX tensors" in minimal.error("run", MODEL, EXAMPLE / "boot.png")
    assert "only as .pb" in minimal.error("run", MODEL, "-o", tmp_path / "out.npy", status=2)
    tensor, model = shutil.copy(TENSOR, tmp_path), shutil.copy(MODEL, tmp_path / "model.pb")
    for command in (["run", MODEL, tensor, "-o", tensor], ["optimize", MODEL, tensor, "-o", tensor]):
        assert "could replace the input" in minimal.error(*command)
    assert "could replace the input" in minimal.error("run", model, "-o", model)
