"""Flags that a model carries: our recipe, and ONNX's picture metadata."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import onnx
from support.media import echo_model, saved, wav_bytes, with_metadata, written
from support.onnx_models import judge, save_model
from support.program import EXAMPLE

KEY = "edgeinfer.recipe"
# Models with this are in users' hands. Never change the file.
VERSION_1 = (Path(__file__).parent / "recipe_version_1.json").read_text()
ANY_INPUT = """g (float[] x, float gain, float count)
    => (float[] y, float next, float[1,2,4] boxes, float[1,2,2] scores)
    <float one = {1}, float[1,2,4] b = {0, 0, 1, 1, 0, 0, 0.5, 0.5}, float[1,2,2] s = {0.8, 0, 0, 0.7}> {
    y = Mul(x, gain)  next = Add(count, one)  boxes = Identity(b)  scores = Identity(s) }"""


@pytest.fixture
def pixel(tmp_path):
    return saved(Image.new("RGB", (2, 2), (255, 51, 0)), tmp_path / "p.png")


def recipe_in(path):
    return json.loads({entry.key: entry.value for entry in onnx.load(path).metadata_props}.get(KEY, "null"))


def test_a_stored_recipe_replaces_the_flags(edgeinfer, tmp_path):
    flags = ["--labels", EXAMPLE / "labels.txt", "--top", 2, "--mean", 0.1, "--fit", "crop"]
    edgeinfer("optimize", EXAMPLE / "model.onnx", "-o", tmp_path / "m.onnx", *flags)
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    assert judge(tmp_path / "m.onnx").get_modelmeta().custom_metadata_map[KEY]
    with_flags = edgeinfer("run", EXAMPLE / "model.onnx", EXAMPLE / "boot.png", *flags).stdout
    assert edgeinfer("run", tmp_path / "m.onnx", EXAMPLE / "boot.png").stdout == with_flags
    assert "ankle boot" in with_flags
    assert len(edgeinfer.json("run", tmp_path / "m.onnx", "--top", 3)["outputs"][0]["top"][0]) == 3
    assert "top" not in edgeinfer.json("run", tmp_path / "m.onnx", "--no-recipe")["outputs"][0]


def test_optimizing_again_keeps_changes_or_removes_it(edgeinfer, tmp_path):
    model = echo_model(tmp_path, "float[1,3,2,2]")
    for flags, want in (
        ([], None),
        (["--bgr", "--normalize", "signed"], {"version": 2, "normalize": "signed", "bgr": True}),
        ([], {"version": 2, "normalize": "signed", "bgr": True}),
        (["--rgb", "--mean", "1,2,3.5"], {"version": 2, "mean": [1, 2, 3.5], "bgr": False}),
        (["--no-recipe"], None),
    ):
        edgeinfer("optimize", model, "-o", model, *flags)
        assert recipe_in(model) == want


def test_version_1_keeps_its_meaning(edgeinfer, tmp_path, pixel):
    model = with_metadata(save_model(tmp_path / "m.onnx", ANY_INPUT), {KEY: VERSION_1})

    def outputs(file, *flags):
        done = edgeinfer("run", model, file, "--json", "-o", tmp_path / "out.npz", *flags)
        return json.loads(done.stdout.splitlines()[0]), np.load(tmp_path / "out.npz")

    answer, arrays = outputs(pixel, "--input-shape", "x=1x3x1x1")
    assert arrays["y"].ravel().tolist() == [-5, 245, 1260]
    assert answer["boxes"] == [[{"index": 0, "label": "caf\u00e9", "score": 0.8, "box": [0, 0, 1, 1]}]]
    _, arrays = outputs(written(tmp_path / "s.wav", wav_bytes([0.25, 0.5, 0.75, 0.5], 8000)))
    assert arrays["y"].tolist() == [[0, 0, 2.5, 5], [2.5, 5, 7.5, 5]] and arrays["next"] == 2
    assert outputs(written(tmp_path / "t.csv", "a,b,c\n1,2,3\n"))[1]["y"].tolist() == [[20, 10]]


def test_the_flags_write_the_keys_of_version_1(edgeinfer, tmp_path):
    flags = """gain=10 --normalize raw --mean 1,2,3 --std 2 --bgr --fit crop --crop 0,0,2,1 --rate 8000 --window 4
        --hop 2 --state next=count --columns b,a --top 1 --decode boxes --threshold 0.75 --iou 0.5"""
    labels = written(tmp_path / "labels", "caf\u00e9\ndog\n")
    model = save_model(tmp_path / "m.onnx", ANY_INPUT)
    edgeinfer("optimize", model, "-o", tmp_path / "saved.onnx", "--labels", labels, *flags.split())
    assert recipe_in(tmp_path / "saved.onnx") == json.loads(VERSION_1) | {"version": 2}


def test_a_recipe_that_could_not_work_is_not_stored(edgeinfer, tmp_path):
    command = ["optimize", EXAMPLE / "model.onnx", "-o", tmp_path / "m.onnx"]
    assert "it has 2 labels" in edgeinfer.error(*command, "--labels", written(tmp_path / "labels", "a\nb"))
    assert "--state a=b" in edgeinfer.error(*command, "--state", "a=b")
    assert "--decode boxes" in edgeinfer.error(*command, "--decode", "boxes")
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ('{"version": 3}', "it has version 3"),
        ('{"version": 1, "sharpen": true}', "'sharpen': there is no such key"),
        ('{"version": 1, "fit": "zoom"}', "'fit': it must be one of"),
        ('{"version": 1, "hop": 0}', "--hop must lie between"),
        ('{"version": 1, "inputs": ["x=p.png"]}', "is not NAME=NUMBER"),
        ("[" * 100000, "not valid JSON"),
    ],
    ids=range(6),
)
def test_a_bad_recipe_is_refused_unless_it_is_ignored(edgeinfer, tmp_path, pixel, recipe, cause):
    model = with_metadata(echo_model(tmp_path, "float[1,3,2,2]"), {KEY: recipe})
    assert cause in edgeinfer.error("run", model, pixel)
    assert "y: float32" in edgeinfer("run", model, pixel, "--no-recipe", "--normalize", "unit").stdout


@pytest.mark.parametrize(
    ("metadata", "flags", "want"),
    [
        ({"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "NominalRange_0_255"}, [], [0, 51, 255]),
        ({"image.nominalpixelrange": "normalized_1_1"}, [], [1, -0.6, -1]),
        ({"Image.NominalPixelRange": "NominalRange_16_235"}, [], [235, 59.8, 16]),
        ({"Image.ColorSpaceGamma": "Linear"}, ["--normalize", "unit"], [1, 0.2**2.2, 0]),
        ({"Image.BitmapPixelFormat": "Bgr8"}, ["--rgb", "--normalize", "unit"], [1, 0.2, 0]),
        ({"names": "{broken", "Image.BitmapPixelFormat": "Rgb8"}, ["--normalize", "unit"], [1, 0.2, 0]),
    ],
)
def test_onnx_picture_metadata(edgeinfer, tmp_path, pixel, metadata, flags, want):
    model = with_metadata(echo_model(tmp_path, "float[1,3,1,1]"), metadata)
    assert edgeinfer.json("run", model, pixel, *flags)["outputs"][0]["values"] == pytest.approx(want, abs=1e-5)


@pytest.mark.parametrize(
    ("recipe", "metadata", "want"),
    [
        ({"fit": "stretch"}, {}, [1, 0.2, 0]),
        ({"std": [255]}, {}, [1 / 255, 0.2 / 255, 0]),
        ({"mean": [0.5], "std": [2]}, {}, [0.25, -0.15, -0.25]),
        ({"mean": [51]}, {}, [204, 0, -51]),
        ({"fit": "stretch"}, {"Image.NominalPixelRange": "NominalRange_0_255"}, [255, 51, 0]),
    ],
)
def test_version_1_keeps_its_defaults_also_when_it_is_saved_again(edgeinfer, tmp_path, pixel, recipe, metadata, want):
    model = with_metadata(echo_model(tmp_path, "float[1,3,1,1]"), {KEY: json.dumps({"version": 1} | recipe)} | metadata)
    written(tmp_path / "preprocessor_config.json", '{"image_mean": 9, "image_std": 9, "do_flip_channel_order": true}')
    for _ in range(2):
        assert edgeinfer.json("run", model, pixel)["outputs"][0]["values"] == pytest.approx(want, abs=1e-6)
        edgeinfer("optimize", model, "-o", model, "--fit", "stretch")
    assert recipe_in(model)["version"] == 2


def test_a_new_recipe_that_names_no_normalization_leaves_it_open(edgeinfer, tmp_path, pixel):
    model = echo_model(tmp_path, "float[1,3,1,1]")
    edgeinfer("optimize", model, "-o", model, "--bgr")
    assert "--normalize" in edgeinfer.error("run", model, pixel, status=2)


def test_the_example_needs_no_flags(edgeinfer):
    assert edgeinfer("run", EXAMPLE / "model.onnx", EXAMPLE / "boot.png").stdout.splitlines()[1].endswith("ankle boot")
