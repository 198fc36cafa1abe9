"""Labels, boxes, text and masks, from models whose outputs the test has chosen."""

import json

import numpy as np
import pytest
from PIL import Image

from support.media import fixed_model, saved, written

NAMES = ["cat", "tabby, tabby cat", "caf\u00e9"]
# Left, top, right, bottom on a 64x64 input; score; class. The second is the first again, and the last is too weak.
FOUND = [((8, 20, 24, 36), 0.9, 0), ((9, 20, 25, 36), 0.8, 0), ((9, 20, 25, 36), 0.7, 2), ((40, 20, 60, 40), 0.1, 1)]
# The same on a 256x128 picture that was letterboxed.
WANTED = [("cat", 0.9, [32, 16, 96, 80]), ("caf\u00e9", 0.7, [36, 16, 100, 80])]


@pytest.fixture
def picture(tmp_path):
    return saved(Image.new("RGB", (256, 128), (40, 40, 40)), tmp_path / "p.png")


@pytest.fixture
def labels(tmp_path):
    return written(tmp_path / "labels.txt", "\n".join(NAMES))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + "\r\n".join(NAMES) + "\r\n\r\n",
        " \n".join(NAMES) + "\n  \n",
        "\n".join(NAMES).encode("utf-16"),
        "".join(f"n0144076{i} {name}\n" for i, name in enumerate(NAMES)),
        "".join(f"{i}: {name}\n" for i, name in enumerate(NAMES)),
        "\ufeff" + json.dumps(NAMES, indent=2),
        json.dumps({str(i): [f"n0{i}", NAMES[i]] for i in (2, 0, 1)}),
        json.dumps({"id2label": dict(enumerate(NAMES)), "model_type": "vit"}),
        json.dumps({name: i for i, name in enumerate(NAMES)}),
        ascii(dict(enumerate(NAMES))),
    ],
    ids=range(10),
)
def test_labels_in_every_form(edgeinfer, tmp_path, content):
    model = fixed_model(tmp_path, {"y": [[0.2, 0.1, 0.7]]})
    top = edgeinfer.json("run", model, "--labels", written(tmp_path / "labels", content))["outputs"][0]["top"][0]
    assert [(entry["index"], entry["label"]) for entry in top] == [(2, NAMES[2]), (0, NAMES[0]), (1, NAMES[1])]


def test_wrong_labels_are_refused(edgeinfer, tmp_path):
    model = fixed_model(tmp_path, {"y": [[0.2, 0.1, 0.7]]})
    for content, cause in (
        ("cat\ndog\n", "it has 2 labels"),
        ("a\nb\ncaf\u00e9".encode("latin-1"), "line 3 is not UTF-8"),
        ('["a",\n"b"\n"c"]', "line 3"),
        ("\n", "no labels"),
    ):
        message = edgeinfer.error("run", model, "--labels", written(tmp_path / "labels", content))
        assert "labels: " in message and cause in message


def detector_outputs(layout):
    corners, scores = np.zeros((20, 4)), np.zeros((20, 3))
    for row, (box, score, index) in enumerate(FOUND):
        corners[row], scores[row, index] = box, score
    centres = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    best, classes = scores.max(1, keepdims=True), scores.argmax(1)
    return {
        "by class": {"scores": [scores], "boxes": [corners / 64]},
        "with background": {"boxes": [corners], "scores": [np.hstack([1 - best, scores])]},
        "with class numbers": {"boxes": corners, "labels": classes, "scores": best[:, 0]},
        "yolov5": {"y": [np.hstack([centres, np.sqrt(best), np.sqrt(scores)])]},
        "yolov8": {"y": [np.hstack([centres, scores]).T]},
        "yolov8 with masks": {"y": [np.hstack([centres, scores, centres]).T], "masks": np.zeros((1, 4, 2, 2))},
        "yolov10": {"y": [np.delete(np.hstack([corners, best, classes[:, None]]), 1, axis=0)]},
    }[layout]


def assert_boxes(result, wanted=WANTED):
    got = [(box["label"], round(box["score"], 5), box["box"]) for box in result["boxes"][0]]
    assert got == wanted


@pytest.mark.parametrize(
    "layout",
    ["by class", "with background", "with class numbers", "yolov5", "yolov8", "yolov8 with masks", "yolov10"],
)
def test_boxes_in_the_pictures_coordinates(edgeinfer, tmp_path, picture, labels, layout):
    command = [
        "run",
        fixed_model(tmp_path, detector_outputs(layout)),
        picture,
        "--fit",
        "letterbox",
        "--decode",
        "boxes",
    ]
    assert_boxes(edgeinfer.json(*command, "--labels", labels))
    assert [box["box"] for box in edgeinfer.json(*command)["boxes"][0]] == [box for _, _, box in WANTED]


def test_an_output_with_more_classes_than_boxes_is_read_the_right_way_round(edgeinfer, tmp_path, picture):
    rows = np.zeros((10, 84))
    rows[:, :4], rows[3, 4 + 15] = [16, 28, 16, 16], 0.5
    for output, layout in ((rows.T, "boxes"), (rows.T, "yolov8"), (rows, "yolov8")):
        boxes = edgeinfer.json("run", fixed_model(tmp_path, {"y": [output]}), picture, "--decode", layout)["boxes"]
        assert boxes == [[{"index": 15, "label": "class 15", "score": 0.5, "box": [32, 40, 96, 72]}]]


def test_flags_for_boxes(edgeinfer, tmp_path, picture, labels):
    command = ["run", fixed_model(tmp_path, detector_outputs("yolov8")), picture, "--decode", "yolov8"]
    for flags, count in (([], 2), (["--iou", 0.95], 3), (["--threshold", 0.05], 3), (["--top", 1], 1)):
        assert len(edgeinfer.json(*command, *flags)["boxes"][0]) == count
    for flags, box in (
        ([], [32, 40, 96, 72]),
        (["--fit", "crop"], [80, 40, 112, 72]),
        (["--crop", "100,50,132,114"], [104, 70, 112, 86]),
    ):
        assert edgeinfer.json(*command, *flags)["boxes"][0][0]["box"] == box
    assert edgeinfer(*command, "--labels", labels, "--top", 1).stdout == "1 box\n  0.9000  cat  (32, 40, 96, 72)\n"


def test_outputs_that_are_not_boxes_are_refused(edgeinfer, tmp_path, picture):
    for outputs, cause in (
        ({"y": np.zeros((1, 1000))}, "'y' is float32 [1,1000]"),
        ({"y": np.full((1, 7, 20), 3.5)}, "3.5 where a score from 0 to 1 should be"),
        ({"boxes": [[[5.0, 5, 2, 2]]], "scores": [[[0.9]]]}, "does not hold left, top, right and bottom"),
    ):
        assert cause in edgeinfer.error("run", fixed_model(tmp_path, outputs), picture, "--decode", "boxes")
    model = fixed_model(tmp_path, detector_outputs("yolov8"))
    assert "--decode mask: it needs" in edgeinfer.error("run", model, picture, "--decode", "mask")
    labels = written(tmp_path / "labels", "a\nb\nc\nd\ne")
    assert "there are 5 labels" in edgeinfer.error("run", model, picture, "--decode", "boxes", "--labels", labels)


def test_ultralytics_exports_need_no_flags(edgeinfer, tmp_path, picture):
    metadata = {"task": "detect", "stride": "32", "imgsz": "[64, 64]", "names": str(dict(enumerate(NAMES)))}
    model = fixed_model(tmp_path, detector_outputs("yolov8"), "N,3,H,W", metadata)
    assert_boxes(edgeinfer.json("run", model, picture))
    assert "boxes" not in edgeinfer.json("run", model, picture, "--no-recipe", "--normalize", "unit")
    assert "boxes" not in edgeinfer.json("run", model)
    model = fixed_model(tmp_path, {"y": [[0.2, 0.1, 0.7]]}, metadata={**metadata, "task": "classify"})
    done = edgeinfer("run", model, picture)
    assert "cropped to 64x64" in done.stderr and done.stdout.splitlines()[1].endswith(NAMES[2])


def test_boxes_are_drawn_with_their_labels(edgeinfer, tmp_path, picture, labels):
    model = fixed_model(tmp_path, detector_outputs("yolov8"))
    command = ["run", model, picture, "--fit", "letterbox", "--decode", "boxes", "--labels", labels, "--top", 1]
    edgeinfer(*command, "-o", tmp_path / "drawn.png")
    drawn = np.asarray(Image.open(tmp_path / "drawn.png"))
    outline = np.zeros((128, 256), bool)
    outline[16:80, 32:96] = True
    outline[17:79, 33:95] = False
    np.testing.assert_array_equal((drawn != 40).any(-1)[16:], outline[16:])
    assert (drawn[:16, 32:96] == 0).all(-1).sum() > 50, "the label has black letters"
    before = picture.read_bytes()
    assert "could replace the input" in edgeinfer.error(*command, "-o", picture)
    assert picture.read_bytes() == before
    assert "nothing to draw" in edgeinfer.error("run", model, picture, "-o", tmp_path / "drawn.png")


@pytest.mark.parametrize(
    ("alphabet", "steps", "axes"),
    [
        ("<blank>\nl\no\n \n", [1, 1, 0, 1, 2, 3, 0, 2, 2], (0, 1, 2)),
        ("l\no\n", [1, 1, 0, 1, 2, 3, 0, 2, 2], (1, 0, 2)),
        ("l\no\n\u2581o\n<blk>", [0, 0, 3, 0, 1, 3, 2, 2, 3], (0, 2, 1)),
        ('{"<pad>": 0, "l": 1, "o": 2, "|": 3}', [1, 1, 0, 1, 2, 3, 0, 2, 2], (0, 1, 2)),
    ],
)
def test_ctc_merges_repeats_and_drops_the_blank(edgeinfer, tmp_path, picture, alphabet, steps, axes):
    probabilities = (np.eye(4) * 0.6 + 0.1)[None, steps].transpose(axes)
    flags = ["--decode", "ctc", "--labels", written(tmp_path / "alphabet", alphabet)]
    for scores in (probabilities, np.log(probabilities) + 3):
        texts = edgeinfer.json("run", fixed_model(tmp_path, {"y": scores}), picture, *flags)["texts"]
        assert texts == [{"text": "llo o", "score": pytest.approx(0.7)}]


@pytest.mark.parametrize("form", ["probability", "logit", "channels first", "channels last", "class numbers"])
def test_masks_are_measured_and_drawn_without_the_borders(edgeinfer, tmp_path, picture, form):
    inside = np.zeros((16, 16))
    inside[:8, :8] = 1  # Half of it lies on the letterbox's border.
    scores = np.stack([1 - inside, inside, 0 * inside])
    output = {
        "probability": [[inside * 0.4 + 0.3]],
        "logit": [inside * 8 - 7.9],
        "channels first": [scores],
        "channels last": [scores.transpose(1, 2, 0)],
        "class numbers": [inside.astype(np.int64)],
    }[form]
    flags = ["--fit", "letterbox", "--decode", "mask", "-o", tmp_path / "drawn.png"]
    parts = edgeinfer.json("run", fixed_model(tmp_path, {"y": output}), picture, *flags)["masks"][0]
    assert [(part["index"], part["share"]) for part in parts] == [(0, 0.75), (1, 0.25)]
    tinted = (np.asarray(Image.open(tmp_path / "drawn.png")) != 40).any(-1)
    assert tinted[:64, :128].all() and tinted.sum() == 64 * 128


@pytest.mark.parametrize(
    "content",
    [
        'index,mid,display_name\n0,/m/1,cat\n1,/m/2,"tabby, tabby cat"\n2,/m/3,caf\u00e9\n',
        "\nName;ID\ncaf\u00e9;2\ncat;0\ntabby;1\n",
        "path: pets\nnames:\n  0: cat  # small\n  1: 'tabby'\n  2: caf\u00e9\nnc: 3\n",
        "names:\n- cat\n- tabby\n- caf\u00e9\n",
        "nc: 3\nnames: [cat, tabby, caf\u00e9]\n",
        "names: ['cat',\n  'tabby', 'caf\u00e9']\n",
        "0 cat\n2 caf\u00e9\n3 dog\n",
    ],
    ids=range(7),
)
def test_class_numbers_get_their_own_labels(edgeinfer, tmp_path, picture, content):
    flags = ["--fit", "letterbox", "--decode", "boxes", "--labels", written(tmp_path / "labels", content)]
    assert_boxes(edgeinfer.json("run", fixed_model(tmp_path, detector_outputs("yolov10")), picture, *flags))


@pytest.mark.parametrize(
    ("layout", "content", "cause"),
    [
        ("yolov8", "a\nb", "there are 2 labels"),
        ("yolov5", "a\nb\nc\nd", "there are 4 labels"),
        ("yolov10", "a\nb", "only 2 labels"),
        ("yolov10", "Label\na\nb\nc", "may be a title"),
        ("yolov10", "item {\n  id: 1\n  name: 'a'\n}", "TensorFlow label map"),
    ],
)
def test_labels_never_choose_the_layout_or_shift(edgeinfer, tmp_path, picture, layout, content, cause):
    flags = ["--decode", "boxes", "--labels", written(tmp_path / "labels", content)]
    assert cause in edgeinfer.error("run", fixed_model(tmp_path, detector_outputs(layout)), picture, *flags)


def test_a_recipe_of_version_1_still_goes_by_its_labels(edgeinfer, tmp_path, picture):
    recipe = {"version": 1, "decode": "boxes", "fit": "letterbox", "labels": NAMES}
    outputs = {"y": [detector_outputs("yolov8")["y"][0].T]}
    model = fixed_model(tmp_path, outputs, metadata={"edgeinfer.recipe": json.dumps(recipe)})
    assert_boxes(edgeinfer.json("run", model, picture))


def ultralytics_boxes(edgeinfer, folder, picture, output, **metadata):
    metadata |= {"imgsz": "[64, 64]", "names": str(dict(enumerate(NAMES)))}
    return edgeinfer.json("run", fixed_model(folder, {"y": [output]}, metadata=metadata), picture)["boxes"][0]


@pytest.mark.parametrize("finished", [False, True])
def test_turned_boxes_have_corners_and_hide_only_their_like(edgeinfer, tmp_path, picture, finished):
    rows = np.zeros((20, 8))
    rows[:3] = [[32, 32, 20, 4, 0, s, 0, angle] for s, angle in ((0.9, np.pi / 2), (0.8, 1.5), (0.7, 0))]
    output = np.column_stack([rows[:, :4], rows[:, 5], np.ones(20), rows[:, 7]])[[0, 2]] if finished else rows.T
    boxes = ultralytics_boxes(edgeinfer, tmp_path, picture, output, task="obb", end2end=str(finished))
    assert [(box["index"], box["score"]) for box in boxes] == [(1, 0.9), (1, 0.7)]
    np.testing.assert_allclose(boxes[0]["corners"], [[120, 104], [136, 104], [136, 24], [120, 24]], atol=1e-3)
    np.testing.assert_allclose(boxes[0]["box"], [120, 24, 136, 104], atol=1e-3)


def test_an_older_rtdetr_export_has_a_score_per_class(edgeinfer, tmp_path, picture):
    rows = np.zeros((300, 7))
    rows[:2] = [0.5, 0.5, 0.25, 0.5, 0.1, 0, 0.9]
    description = "Ultralytics rt-detr-l model trained on coco.yaml"
    boxes = ultralytics_boxes(edgeinfer, tmp_path, picture, rows, task="detect", description=description)
    assert [(box["index"], box["box"]) for box in boxes] == [(2, [96, 32, 160, 96])] * 2
