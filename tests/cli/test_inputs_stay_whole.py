"""No output replaces an input, however either is named."""

import os

import numpy as np
import pytest

import onnx
from support.media import echo_model, fixed_model, photo, saved, written
from support.onnx_models import save_model


@pytest.mark.parametrize(
    "words",
    [
        "run echo.onnx x=data/t.csv -o ./data/../data/t.csv",
        "run echo.onnx data/t.csv -o soft.csv",
        "run echo.onnx soft.csv -o data/t.csv",
        "run echo.onnx data -o hard.csv",
        "run echo.onnx - -o data/t.csv",
        "run echo.onnx x=1 -o model.npy",
        "run echo.onnx x=1 --save-optimized config.json",
        "optimize echo.onnx data/t.csv -o soft.csv",
        "optimize echo.onnx --labels data/t.csv -o hard.csv",
    ],
)
def test_refused(edgeinfer, tmp_path, words):
    (tmp_path / "data").mkdir()
    inputs = [echo_model(tmp_path, "float[N,2]"), written(tmp_path / "data/t.csv", "1,2\n3,4\n")]
    inputs.append(written(tmp_path / "config.json", "{}"))
    (tmp_path / "soft.csv").symlink_to("data/t.csv")
    (tmp_path / "model.npy").symlink_to("echo.onnx")
    os.link(inputs[1], tmp_path / "hard.csv")
    before = [path.read_bytes() for path in inputs]
    with inputs[1].open() as table:
        assert "could replace the input" in edgeinfer.error(*words.split(), cwd=tmp_path, stdin=table)
    assert [path.read_bytes() for path in inputs] == before


def test_external_data_is_an_input(edgeinfer, tmp_path):
    text = "g (float[4] x) => (float[4] y) { y = Add(x, w) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"w": np.ones(4, np.float32)})
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="w.pb", size_threshold=0)
    assert "could replace the input" in edgeinfer.error("run", model, "-o", tmp_path / "w.pb")


def test_a_drawing_does_not_go_through_a_link_to_its_picture(edgeinfer, tmp_path):
    picture = saved(photo(8, 8), tmp_path / "p.png")
    (tmp_path / "drawn").mkdir()
    (tmp_path / "drawn/p.png").symlink_to(picture)
    command = ["run", fixed_model(tmp_path, {"y": np.ones((1, 1, 2, 2))}), picture, "--decode", "mask"]
    assert "could replace the input" in edgeinfer.error(*command, "-o", tmp_path / "drawn")


def test_the_answers_and_the_saved_model_need_a_file_each(edgeinfer, tmp_path):
    command = ["run", echo_model(tmp_path, "float[2]"), "-o", "y.npy", "--save-optimized", "./y.npy"]
    assert "the same file" in edgeinfer.error(*command, cwd=tmp_path, status=2)
