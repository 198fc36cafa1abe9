"""Detectors that need a grid or queries, and what a box may have besides. Each test encodes a known thing as the
model's own code decodes it."""

import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw

from support.media import fixed_model, saved, written
from support.onnx_models import save_model

WIDTH, HEIGHT = 128, 64
INPUT = f"1,3,{HEIGHT},{WIDTH}"
BOX = np.array([24.0, 8, 88, 56])  # In the input, whose pixels are half the picture's.


@pytest.fixture
def picture(tmp_path):
    return saved(Image.new("RGB", (2 * WIDTH, 2 * HEIGHT)), tmp_path / "p.png")


def cells(*strides):
    return [(x, y, s) for s in strides for y in range(HEIGHT // s) for x in range(WIDTH // s)]


def offset_and_size(x, y, stride):
    return [*((BOX[:2] + BOX[2:]) / 2 / stride - [x, y]), *np.log((BOX[2:] - BOX[:2]) / stride)]


def yolox():
    grid = cells(8, 16, 32)
    rows = np.random.default_rng(0).uniform([-1, -1, -1, -1, 0, 0, 0, 0], [2, 2, 2, 2, 0.1, 1, 1, 1], (len(grid), 8))
    rows[grid.index((3, 2, 16))] = [*offset_and_size(3, 2, 16), 0.9, 0.1, 0.2, 1]
    return {"output": rows[None]}


def nanodet_rows(strides, origin):
    grid = cells(*strides)
    rows = np.random.default_rng(0).uniform([0] * 3 + [-3] * 32, [0.2] * 3 + [3] * 32, (len(grid), 35))
    distances = np.abs(BOX - np.tile((np.array([3, 1]) + origin) * 16, 2)) / 16
    bins = np.maximum(1 - np.abs(np.arange(8) - distances[:, None]), 1e-12)
    rows[grid.index((3, 1, 16))] = [0.1, 0.1, 0.9, *np.log(bins).ravel()]
    return rows[None]


def nanodet_by_stride():
    parts = np.split(nanodet_rows((8, 16, 32), 0.5), np.cumsum([len(cells(8)), len(cells(16))]), axis=1)
    return {f"c{n}": part[..., :3] for n, part in enumerate(parts)} | {
        f"d{n}": part[..., 3:] for n, part in enumerate(parts)
    }


def shares():
    return np.array([*(BOX[:2] + BOX[2:]) / 2, *(BOX[2:] - BOX[:2])]) / [WIDTH, HEIGHT, WIDTH, HEIGHT]


def logit(probability):
    return np.log(probability / (1 - probability))


def fastestdet():
    grid = np.zeros((1, 8, 4, 8))
    grid[0, 5] = 1
    grid[0, :, 2, 3] = [0.9, *np.arctanh(shares()[:2] * [8, 4] - [3, 2]), *logit(shares()[2:]), 0.05, 0.05, 0.9]
    return {"map": grid}


def queries(idle, found):
    return {"logits": np.array([[idle, found, idle]]), "pred_boxes": np.tile(shares(), (1, 3, 1))}


LAYOUTS = [
    ("yolox", yolox()),
    ("nanodet", {"output": nanodet_rows((8, 16, 32, 64), 0)}),
    ("nanodet", {"output": nanodet_rows((8, 16, 32), 0.5)}),
    ("nanodet", nanodet_by_stride()),
    ("fastestdet", fastestdet()),
    ("detr", queries([-2.0, -2, -2, 5], np.log([0.03, 0.03, 0.9, 0.04]) + 3)),
    ("rtdetr", queries([-4.0, -3, -5], [-4, -3, logit(0.9)])),
]


@pytest.mark.parametrize(("layout", "outputs"), LAYOUTS, ids=[name for name, _ in LAYOUTS])
def test_a_layout_by_name_and_by_its_marks(edgeinfer, tmp_path, picture, layout, outputs):
    model = fixed_model(tmp_path, outputs, INPUT)
    for decode in (layout, "boxes"):
        (box,) = edgeinfer.json(
            "run", model, picture, "--decode", decode, "--labels", written(tmp_path / "l", "a\nb\nc")
        )["boxes"][0]
        assert (box["label"], box["score"], box["box"]) == ("c", pytest.approx(0.9), pytest.approx(2 * BOX, abs=0.01))
    assert "that layout has" in edgeinfer.error("run", model, picture, "--decode", "yunet")


@pytest.mark.parametrize("unit", [(1, 1), (WIDTH, HEIGHT)], ids=["pixels", "shares"])
def test_a_yolox_that_decodes_itself_is_not_decoded_again(edgeinfer, tmp_path, picture, unit):
    rows, grid = yolox()["output"], np.array(cells(8, 16, 32))
    rows[0, :, :2] = (rows[0, :, :2] + grid[:, :2]) * grid[:, 2:] / unit
    rows[0, :, 2:4] = np.exp(rows[0, :, 2:4]) * grid[:, 2:] / unit
    for decode in ("yolox", "boxes"):
        (box,) = edgeinfer.json("run", fixed_model(tmp_path, {"y": rows}, INPUT), picture, "--decode", decode)["boxes"][
            0
        ]
        assert box["box"] == pytest.approx(2 * BOX, abs=0.01)


def test_yunet_gives_a_face_with_landmarks(edgeinfer, tmp_path, picture):
    widths = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}
    outputs = {
        f"{role}_{s}": np.zeros((1, len(cells(s)), width)) for role, width in widths.items() for s in (8, 16, 32)
    }
    landmarks = np.array([[40, 20], [70, 20], [55, 30], [45, 45], [65, 45]])
    for role, values in {
        "cls": 1.2,
        "obj": 0.9025,
        "bbox": offset_and_size(1, 1, 32),
        "kps": landmarks.ravel() / 32 - 1,
    }.items():
        outputs[f"{role}_32"][0, cells(32).index((1, 1, 32))] = values
    (box,) = edgeinfer.json("run", fixed_model(tmp_path, outputs, INPUT), picture, "--decode", "boxes")["boxes"][0]
    assert (box["label"], box["box"]) == ("face", pytest.approx(2 * BOX, abs=0.01))
    np.testing.assert_allclose(box["keypoints"], np.c_[2 * landmarks, [0.95] * 5], atol=0.01)


def test_the_real_fastestdet(edgeinfer, shared):
    folder = shared / "models"
    for name, label in (("astronaut", "person"), ("chelsea", "cat"), ("coffee", "cup")):
        flags = ["--bgr", "--normalize", "unit", "--decode", "boxes", "--labels", folder / "fastestdet/labels.txt"]
        assert (
            edgeinfer.json("run", folder / "fastestdet", folder / f"media/{name}.png", *flags)["boxes"][0][0]["label"]
            == label
        )


def test_a_published_detr_needs_no_flags_and_no_mask(edgeinfer, tmp_path, picture):
    text = """g (float[N,3,H,W] pixel_values, int64[N,H,W] pixel_mask)
        => (float[1,3,4] logits, float[1,3,4] pred_boxes) {
        least = ReduceMin<keepdims = 0>(pixel_mask)  one = Cast<to = 1>(least)
        logits = Mul(a, one)  pred_boxes = Identity(b) }"""
    save_model(
        tmp_path / "model.onnx", text, weights=dict(zip("ab", map(np.float32, LAYOUTS[5][1].values()), strict=True))
    )
    written(
        tmp_path / "config.json",
        '{"architectures": ["DetrForObjectDetection"], "id2label": {"0": "a", "1": "b", "2": "c"}}',
    )
    written(
        tmp_path / "preprocessor_config.json", '{"image_mean": 0.5, "image_std": 0.5, "size": {"shortest_edge": 32}}'
    )
    (box,) = edgeinfer.json("run", tmp_path, picture)["boxes"][0]
    assert (box["label"], box["box"]) == ("c", pytest.approx(2 * BOX))


def ultralytics(tmp_path, task, tail, finished=False, more=None, **metadata):
    """A square input with one thing in it, which a letterbox puts 32 pixels lower."""
    corners = BOX + [0, 32, 0, 32]
    centred = [*(corners[:2] + corners[2:]) / 2, *(corners[2:] - corners[:2])]
    rows = np.zeros((1, 100, (6 if finished else 5) + len(tail)))
    rows[0, 7] = [*corners, 0.9, 0, *tail] if finished else [*centred, 0.9, *tail]
    metadata |= {"task": task, "names": "{0: 'thing'}", "imgsz": "[128, 128]", "end2end": str(finished)}
    outputs = {"output0": rows if finished else rows.transpose(0, 2, 1)} | (more or {})
    return fixed_model(tmp_path, outputs, "1,3,128,128", metadata)


def every_form(edgeinfer, model, picture, *flags):
    folder = model.parent
    text = edgeinfer("run", model, picture, "-o", folder / "drawn.png", *flags).stdout
    answer = edgeinfer.json("run", model, picture, "-o", folder / "t.csv", *flags)
    with (folder / "t.csv").open() as file:
        return text, answer, next(csv.DictReader(file)), np.asarray(Image.open(folder / "drawn.png"))


@pytest.mark.parametrize("finished", [False, True])
def test_key_points(edgeinfer, tmp_path, picture, finished):
    model = ultralytics(tmp_path, "pose", [50, 62, 0.75, 70, 62, 0.25, 500, 0, 1], finished, kpt_shape="[3, 3]")
    text, answer, row, drawn = every_form(edgeinfer, model, picture)
    assert answer["boxes"][0][0]["keypoints"] == [[100, 60, 0.75], [140, 60, 0.25], [256, 0, 1]]
    assert "key points (100, 60) - (256, 0)" in text
    assert (row["keypoint 2 x"], row["keypoint 2 score"]) == ("140", "0.25")
    assert drawn[60, 100].any() and not drawn[60, 140].any()
    assert every_form(edgeinfer, model, picture, "--threshold", 0.95)[2].keys() == row.keys()


@pytest.mark.parametrize("finished", [False, True])
def test_instance_masks(edgeinfer, tmp_path, picture, finished):
    y, x = np.mgrid[0:32, 0:32]
    radius = np.hypot(x - 17, y - 15.5)
    prototypes = np.float32([[radius, np.abs(radius - 4), np.ones((32, 32))]])
    model = ultralytics(tmp_path, "segment", [0, -1, 1.7], finished, {"output1": prototypes})
    ring = np.asarray(Image.fromarray(1.7 - prototypes[0, 1]).resize((128, 128), Image.BILINEAR)) > 0
    want = np.zeros((64, 128), bool)
    want[8:56, 24:88] = ring[40:88, 24:88]
    want = want.repeat(2, 0).repeat(2, 1)
    text, answer, row, drawn = every_form(edgeinfer, model, picture)
    box = answer["boxes"][0][0]
    assert box["area"] == want.sum() == float(row["area"]) and f"area {want.sum()}" in text
    np.testing.assert_array_equal(drawn.any(2)[20:110, 52:174], want[20:110, 52:174])
    filled = np.zeros_like(want)
    for outline in box["outlines"]:
        piece = Image.new("1", (256, 128))
        ImageDraw.Draw(piece).polygon([(x - 0.5, y - 0.5) for x, y in outline], fill=1)
        filled ^= np.asarray(piece)
    assert len(box["outlines"]) == 2 and (filled & want).sum() / (filled | want).sum() > 0.93


def test_turned_boxes(edgeinfer, tmp_path, picture):
    text, answer, row, drawn = every_form(edgeinfer, ultralytics(tmp_path, "obb", [np.arctan2(3, 4)]), picture)
    corners = [[134.4, 140.8], [192, 64], [89.6, -12.8], [32, 64]]
    np.testing.assert_allclose(answer["boxes"][0][0]["corners"], corners, atol=0.001)
    assert "corners (134, 141) (192, 64)" in text and float(row["corner 4 x"]) == pytest.approx(32)
    assert drawn[63:66, 191:194].any() and not drawn[120:, 28:36].any()


def test_depth_leaves_out_the_borders(edgeinfer, tmp_path, picture):
    depths = np.full((1, 1, 128, 128), 99.0)
    depths[0, 0, 32:96] = 2
    depths[0, 0, 32, 10], depths[0, 0, 95, 100], depths[0, 0, 64, 64] = 1, 5, 3
    metadata = {"task": "depth", "names": "{0: 'depth'}", "imgsz": "[128, 128]"}
    text, answer, row, drawn = every_form(
        edgeinfer, fixed_model(tmp_path, {"y": depths}, "1,3,128,128", metadata), picture
    )
    assert answer["depths"] == [
        {
            "min": 1,
            "median": 2,
            "max": 5,
            "centre": 3,
            "min_at": [21, 1],
            "max_at": [201, 127],
            "box": [0, -64, 256, 192],
        }
    ]
    assert "max 5 at (201, 127)" in text and (row["median"], row["min x"]) == ("2", "21")
    assert drawn[127, 201].argmax() == 0
