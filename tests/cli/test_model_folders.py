"""Models as they are published, with files beside them. Pillow, called as their own packages call it, is the judge."""

import json

import numpy as np
import pytest
from PIL import Image

from support.media import echo_model, echoed, fixed_model, saved, with_metadata, written
from support.onnx_models import save_model

FREE = "float[N,C,H,W]"
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (67, 101, 3), np.uint8))
CLASSIFIER = """g (float[N,3,H,W] x) => (float[N,3] y) { pooled = GlobalAveragePool(x)  y = Flatten(pooled) }"""


@pytest.fixture
def noise(tmp_path):
    return saved(NOISE, tmp_path / "p.png")


def assert_levels(got, size, resample, box=None):
    want = NOISE.resize(size, resample).crop(box)
    np.testing.assert_allclose((got[0].transpose(1, 2, 0) + 1) * 127.5, np.asarray(want), atol=1.01)


@pytest.mark.parametrize(
    ("config", "size", "resample", "box"),
    [
        ({"size": 24}, (24, 24), Image.BILINEAR, None),
        ({"size": {"height": 20, "width": 30}, "resample": 1}, (30, 20), Image.LANCZOS, None),
        ({"size": [21, 21], "resample": 0}, (21, 21), Image.NEAREST, None),
        (
            {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 28, "resample": 3},
            (48, 32),
            3,
            (10, 2, 38, 30),
        ),
        ({"image_processor_type": "CLIPImageProcessor", "size": 22, "crop_size": 22}, (33, 22), 3, (5, 0, 27, 22)),
        ({"size": {"height": 32, "width": 32}, "crop_size": 25, "do_center_crop": True}, (32, 32), 2, (3, 3, 28, 28)),
        ({"size": {"shortest_edge": 40, "longest_edge": 90}}, (60, 40), Image.BILINEAR, None),
        ({"size": {"shortest_edge": 40, "longest_edge": 50}}, (50, 33), Image.BILINEAR, None),
        ({"size": 40, "keep_aspect_ratio": True, "ensure_multiple_of": 14}, (56, 42), Image.BILINEAR, None),
        ({"size": 24, "crop_size": 8, "do_center_crop": False}, (24, 24), Image.BILINEAR, None),
        ({"size": 24, "do_rescale": False, "image_mean": 127.5, "image_std": 127.5}, (24, 24), Image.BILINEAR, None),
    ],
    ids=range(11),
)
def test_image_processors(edgeinfer, tmp_path, noise, config, size, resample, box):
    written(tmp_path / "preprocessor_config.json", json.dumps(HALVES | config))
    assert_levels(echoed(edgeinfer, FREE, noise), size, resample, box)


@pytest.mark.parametrize(
    ("mode", "size", "box"), [("center", (40, 27), (8, 2, 32, 26)), ("squash", (27, 27), (2, 2, 26, 26))]
)
def test_timm_rounds_its_margins_and_a_saved_model_takes_its_files_along(edgeinfer, tmp_path, noise, mode, size, box):
    config = {"input_size": [3, 24, 24], "crop_pct": 0.875, "crop_mode": mode, "mean": [0.5] * 3, "std": [0.5] * 3}
    written(tmp_path / "config.json", json.dumps({"pretrained_cfg": config}))
    got = echoed(edgeinfer, FREE, noise)
    assert_levels(got, size, Image.BICUBIC, box)
    edgeinfer("optimize", tmp_path / "echo.onnx", "-o", tmp_path / "ready.onnx")
    (tmp_path / "config.json").unlink()
    edgeinfer("run", tmp_path / "ready.onnx", noise, "-o", tmp_path / "y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), got)


def test_flags_say_the_same_and_override_the_files(edgeinfer, tmp_path, noise):
    flags = ["--normalize", "signed", "--crop-share", 0.875, "--filter", "bicubic"]
    assert_levels(echoed(edgeinfer, "float[1,3,24,24]", noise, *flags), (40, 27), Image.BICUBIC, (8, 2, 32, 26))
    config = HALVES | {"size": {"shortest_edge": 32}, "crop_size": 24}
    written(tmp_path / "preprocessor_config.json", json.dumps(config))
    assert_levels(echoed(edgeinfer, FREE, noise, "--fit", "stretch"), (24, 24), Image.BILINEAR)
    assert "--normalize" in edgeinfer.error("run", tmp_path / "echo.onnx", noise, "--no-recipe", status=2)


def test_a_folder_is_its_model(edgeinfer, tmp_path):
    (tmp_path / "hub/onnx").mkdir(parents=True)
    assert "holds no .onnx file" in edgeinfer.error("run", tmp_path / "hub")
    for name in ("a.onnx", "b.onnx"):
        save_model(tmp_path / "hub/onnx" / name, CLASSIFIER)
    assert "several models" in edgeinfer.error("check", tmp_path / "hub")
    (tmp_path / "hub/onnx/model.onnx").symlink_to(save_model(tmp_path / "blob", CLASSIFIER))
    written(tmp_path / "hub/preprocessor_config.json", json.dumps(HALVES | {"size": 8}))
    written(tmp_path / "hub/config.json", json.dumps({"id2label": {0: "red", 1: "green", 2: "blue"}}))
    green = saved(Image.new("RGB", (9, 9), "green"), tmp_path / "p.png")
    assert edgeinfer.json("run", tmp_path / "hub", green)["outputs"][0]["top"][0][0]["label"] == "green"


@pytest.mark.parametrize(
    ("config", "cause"),
    [("{", "not valid JSON"), (json.dumps(HALVES | {"size": {"longest_edge": 1024}}), "its kind of 'size'")],
)
def test_a_file_that_cannot_be_followed_is_named_and_stops_only_pictures(edgeinfer, tmp_path, noise, config, cause):
    written(tmp_path / "preprocessor_config.json", config)
    message = edgeinfer.error("run", echo_model(tmp_path, FREE), noise, status=2)
    assert "preprocessor_config.json" in message and cause in message
    edgeinfer("run", tmp_path / "echo.onnx", "x=1")
    assert echoed(edgeinfer, FREE, noise, "--normalize", "raw").max() == 255


def test_a_classifier_shows_what_each_preset_would_answer(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", CLASSIFIER)
    picture = saved(Image.new("RGB", (4, 4), (255, 0, 240)), tmp_path / "p.png")
    message = edgeinfer.error("run", model, picture, "--labels", written(tmp_path / "l", "r\ng\nb"), status=2)
    answers = [(words[1], words[-1]) for line in message.splitlines()[2:] if (words := line.split())]
    assert answers == [("imagenet", "b"), ("unit", "r"), ("signed", "r"), ("raw", "r")]
    edgeinfer("bench", model, picture, "--runs", 1)


def test_a_classifier_with_free_sides_is_not_run_on_a_whole_photo(edgeinfer, tmp_path):
    command = [
        "run",
        save_model(tmp_path / "m.onnx", CLASSIFIER),
        saved(NOISE.resize((1500, 1000)), tmp_path / "p.jpg"),
    ]
    assert all(flag in edgeinfer.error(*command, status=2) for flag in ("--normalize", "--input-shape x=1x3x224x224"))
    assert "--input-shape" in edgeinfer.error(*command, "--normalize", "unit", status=2)
    edgeinfer(*command, "--normalize", "unit", "--input-shape", "x=1x3x224x224")


def test_a_mean_and_a_deviation_in_different_units_are_refused(edgeinfer, tmp_path, noise):
    command = ["run", echo_model(tmp_path, FREE), noise, "--mean", 0.5, "--std", 128]
    assert "--normalize unit or --normalize raw" in edgeinfer.error(*command, status=2)


def test_rapidocr_recognizers_need_no_flags(edgeinfer, tmp_path, noise):
    metadata = {"character": "h\ni\n"}
    model = fixed_model(tmp_path, {"y": [np.eye(4)[[1, 0, 2, 3, 1]]]}, "N,3,H,W", metadata)
    assert edgeinfer.json("run", model, noise)["texts"][0]["text"] == "hi h"
    text = "g (float[N,3,H,W] x) => (float[N,3,H,W] seen, float[1,1,4] y) <float[1,1,4] c = {0, 1, 0, 0}> {"
    model = with_metadata(save_model(tmp_path / "m.onnx", text + " seen = Identity(x)  y = Identity(c) }"), metadata)
    edgeinfer("run", model, noise, "-o", tmp_path / "out.npz")
    seen = np.load(tmp_path / "out.npz")["seen"]
    assert seen.shape == (1, 3, 48, 320) and np.abs(seen[..., 73:]).max() < 0.01
    assert_levels(seen[:, ::-1, :, :73], (73, 48), Image.BILINEAR)
