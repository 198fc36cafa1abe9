"""Packages from PyPI, unmodified, with edgeinfer standing in for onnxruntime."""

import json
import os
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

from support.program import ROOT, run

HERE = Path(__file__).parent


@pytest.mark.full
def test_magika_and_rapidocr_give_their_usual_answers(tmp_path):
    picture = Image.new("RGB", (480, 200), "white")
    ImageDraw.Draw(picture).text((30, 30), "Raspberry\n\n04217", "black", ImageFont.load_default(40))
    picture.save(tmp_path / "sign.png")
    files = [tmp_path / "sign.png", ROOT / "docs/building.md", ROOT / "scripts/tidy.py", ROOT / "scripts/package.sh"]
    setup = 'source scripts/lib/common.sh && need_python "$0"'
    python = Path(run(["bash", "-c", setup, HERE / "clients.txt"]).stdout.strip()) / "bin/python"

    def answers(runtime):
        env = {**os.environ, "PYTHONPATH": f"{ROOT}/build/host/python"}
        return json.loads(run([python, HERE / "ask_clients.py", runtime, files[0], *files], env=env).stdout)

    ours, usual = answers("edgeinfer"), answers("onnxruntime")
    assert (ours["loaded"], usual["loaded"]) == (["libedgeinfer"], ["onnxruntime_pybind"])
    assert [label for label, _ in ours["kinds"]] == ["png", "markdown", "python", "shell"]
    assert [text for text, _ in ours["lines"]] == ["Raspberry", "04217"]
    for part in ("kinds", "lines"):
        assert ours[part] == [[answer, pytest.approx(score, abs=1e-3)] for answer, score in usual[part]]
