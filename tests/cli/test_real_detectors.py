"""Real exports, judged by what their own packages find. ask_detectors.py makes both."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.program import run

HERE = Path(__file__).parent
FLAGS = {"yunet": ["--bgr", "--normalize", "raw", "--decode", "boxes", "--iou", 1]}
TOLERANCES = {"index": 0, "score": 0.001, "box": 0.05, "corners": 0.05, "keypoints": 0.05, "area": 3}


def is_on_the_picture(box):
    """Untrained weights also give boxes that end before they begin, and masks that lie in the letterbox's border."""
    return "box" not in box or (min(np.subtract(box["box"][2:], box["box"][:2])) > 0 and box.get("area") != 0)


@pytest.mark.full
def test_detectors_agree_with_their_packages(edgeinfer, tmp_path):
    made = run(["bash", "-c", 'source scripts/lib/common.sh && need_python "$0"', HERE / "detectors.txt"])
    run([Path(made.stdout.strip()) / "bin/python", HERE / "ask_detectors.py", tmp_path])
    folders = [path.parent for path in tmp_path.glob("*/expected.json")]
    assert len(folders) == 8
    for folder in folders:
        expected = list(filter(is_on_the_picture, json.loads((folder / "expected.json").read_text())))
        answer = edgeinfer.json("run", folder, tmp_path / "p.png", "--threshold", 0.5, *FLAGS.get(folder.name, []))
        found = list(filter(is_on_the_picture, answer["boxes"][0]))
        assert len(found) == len(expected) > 0, folder.name
        for box in found:
            matches = (
                all(np.allclose(box[key], want[key], rtol=0, atol=TOLERANCES[key]) for key in want) for want in expected
            )
            assert any(matches), f"{folder.name}: {box}"
