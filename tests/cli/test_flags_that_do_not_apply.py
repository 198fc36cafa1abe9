"""A flag takes effect, or is refused before anything is printed."""

import numpy as np
import pytest

from support.media import fixed_model, photo, saved

SCORES, MASK, TEXT = [[0.2, 0.1, 0.7]], np.ones((1, 3, 4, 4)), [np.eye(3)]


@pytest.mark.parametrize(
    ("output", "words", "refused"),
    [
        (SCORES, "p.png --threshold 0.5", "--threshold"),
        (SCORES, "p.png --iou 0.5", "--iou"),
        (SCORES, "p.png --rate 16000", "--rate"),
        (SCORES, "p.png p.png --window 4", "--window"),
        (SCORES, "p.png --columns a", "--columns"),
        (SCORES, "p.png --raw gray:2x2", "--raw"),
        (SCORES, "x.npy --normalize imagenet", "--normalize"),
        (SCORES, "x.npy x.npy --bgr", "--bgr"),
        (MASK, "p.png --decode mask --threshold 0.5", "--threshold"),
        (MASK, "p.png --decode mask --top 1", "--top"),
        (TEXT, "p.png --decode ctc --top 1", "--top"),
    ],
)
def test_refused(edgeinfer, tmp_path, output, words, refused):
    saved(photo(4, 4), tmp_path / "p.png")
    np.save(tmp_path / "x.npy", np.zeros((1, 3, 64, 64), np.float32))
    model = fixed_model(tmp_path, {"y": output})
    assert f"edgeinfer: {refused} " in edgeinfer.error("run", model, *words.split(), cwd=tmp_path, status=2)
