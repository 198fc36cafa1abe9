"""Boxes and masks, in ordinary use."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.ordinary_use import (
    answer,
    constant,
    picture,
    refused,
    rtdetr,
    run,
    ultralytics,
    values,
    write,
)

YOLOV5_DOG, YOLOV10_DOG = (6300, [160, 160, 80, 80, 0.95, 0, 0.9, 0]), (300, [40, 40, 200, 200, 0.9, 1])


@pytest.mark.parametrize(
    "detector, labels",
    [
        (YOLOV5_DOG, "background\ncat\ndog\nbird\n"),
        (YOLOV10_DOG, "id,name\n0,cat\n1,dog\n2,bird\n"),
        (YOLOV10_DOG, "path: ../pets\ntrain: images/train\nnames:\n  0: cat\n  1: dog\n  2: bird\n"),
    ],
    ids=["one line too many", "table with a header", "data.yaml"],
)
def test_a_box_gets_the_right_label_or_the_labels_are_refused(detector, labels):
    count, row = detector
    output = np.zeros((1, count, len(row)), "f4")
    output[0, 0] = row
    constant(output)
    picture((320, 320))
    write("l.txt", labels)
    result = run("p.png", "--normalize", "unit", "--decode", "boxes", "--labels", "l.txt", "--json")
    if not refused(result, r"label|l\.txt"):
        assert [box["label"] for box in json.loads(result.stdout)["boxes"][0]] == ["dog"]


def test_rtdetr_boxes_are_right_with_no_flags():
    rtdetr([f"c{index}" for index in range(80)], [0.5, 0.25, 0.2, 0.3, 0.93, 16])
    picture((640, 360))  # RT-DETR stretches it, without borders.
    boxes = answer("p.png")["boxes"][0]
    assert [(box["label"], box["box"]) for box in boxes] == [("c16", pytest.approx([256, 36, 384, 144], abs=1))]


def test_the_angle_of_a_turned_box_is_never_a_class_score():
    output = np.zeros((1, 7, 2100), "f4")
    output[0, :, 7] = [160, 160, 80, 40, 0.1, 0.6, 0.9]  # Centre, size, two scores, and the angle in radians.
    ultralytics(output, "obb", "OBB", ["ship", "plane"])
    picture((320, 320))
    boxes = answer("p.png", "--normalize", "unit", "--decode", "boxes")["boxes"][0]
    assert [(box["index"], box["score"]) for box in boxes] == [(1, pytest.approx(0.6))]


def mask_shares(names, top_quarter, *flags):
    classes = np.zeros((1, 320, 320), "u1")
    classes[0, :80] = top_quarter
    ultralytics(classes, "semantic", "SemanticSegment", names)
    picture((320, 320))
    return {part["label"]: part["share"] for part in answer("p.png", *flags)["masks"][0] if part["share"]}


def test_a_semantic_export_runs_with_no_flags():
    assert mask_shares(["road", "car", "sky"], 2) == {"road": 0.75, "sky": 0.25}


def test_a_mask_of_one_class_is_not_inverted():
    assert mask_shares(["crack"], 1, "--normalize", "unit", "--decode", "mask")["crack"] == 0.25


def test_a_depth_export_runs_with_no_flags():
    depths = np.float32(np.random.default_rng(0).uniform(1, 5, (1, 1, 320, 320)))
    ultralytics(depths, "depth", "Depth", ["depth"])
    picture((320, 320))
    assert_array_equal(values("p.png"), depths)
