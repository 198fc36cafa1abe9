"""The commands in docs/answers.md give the known answers of the real models."""

import re
import shlex

import numpy as np
import pytest
from PIL import Image

from support.program import ARM_ONLY_WHEN_FULL, ROOT, Program, run

ANSWERS = {
    "mnist_8": r"\d  class 7\n",
    "squeezenet_fp16": r"\]\n  0\.5[789]\d*  Egyptian cat\n",
    "shufflenet_v2_int8": r"\]\n  1[89]\.\d*  Egyptian cat\n",
    "ultraface_rfb320": r"^1 box\n  1.0000  face  \(180, 6[12], 268, 174\)\n$",
    "prisma_portrait": r"  52\.\d%  foreground\n",
    "ppocr_v2_rec_en": r"^METER 04217\n$",
    "cuisine_svm": r'^line 1: label "indian"',
    "silero_vad": r"\d\noutput is high from 0.32 s to 2.46 s\n$",
}


def documented_commands(model):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/answers.md").read_text(), re.DOTALL)
    block = next(block for block in blocks if f"run {model}/model.onnx" in block)
    return re.findall(r"^\$ (.*)", block.replace("\\\n", ""), re.MULTILINE)


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
@pytest.mark.parametrize("model", ANSWERS)
def test_documented_command(shared, tmp_path, board, model):
    for folder in (model, "media"):
        (tmp_path / folder).symlink_to(shared / "models" / folder)
    program = f'edgeinfer() {{ {shlex.join(map(str, Program(board).command))} "$@" --threads 1; }}'
    script = "\n".join([program, *documented_commands(model)])
    assert re.search(ANSWERS[model], run(["bash", "-ec", script], cwd=tmp_path).stdout)
    for drawn in tmp_path.glob("*.png"):
        changed = (np.asarray(Image.open(drawn)) != np.asarray(Image.open(tmp_path / "media/astronaut.png"))).any(-1)
        assert changed[120, 180:182].any() and not changed[100, 420], "the face's edge, and not the shuttle"
