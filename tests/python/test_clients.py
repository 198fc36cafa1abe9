"""Packages from PyPI, unmodified, installed by plain pip beside the wheel that stands in for onnxruntime."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from support.clients import arm_python, build_wheel
from support.program import run

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
OFFLINE = {**os.environ, "YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}


def ask(python, folder, clients):
    done = run([*python, HERE / "ask_clients.py", folder, *clients], cwd=folder, env=OFFLINE)
    return json.loads(done.stdout.splitlines()[-1])


def assert_answer_alike(ours, theirs):
    assert (ours["loaded"], theirs["loaded"]) == (["libedgeinfer"], ["onnxruntime_pybind"])
    for client, expected in theirs["answers"].items():
        assert expected["words"] or expected["numbers"]
        assert ours["answers"][client]["words"] == expected["words"], client
        np.testing.assert_allclose(ours["answers"][client]["numbers"], expected["numbers"], atol=1e-3, err_msg=client)


@pytest.fixture
def media(shared, tmp_path):
    for name in ("sign.png", "speech.wav"):
        shutil.copy(shared / "models/media" / name, tmp_path)
    shutil.copy(shared / "models/silero_vad/model.onnx", tmp_path / "silero_vad.onnx")
    return tmp_path


@pytest.mark.parametrize(
    ("requirements", "clients"),
    [
        pytest.param("clients.txt", "fastembed magika onnx_asr openwakeword piper rapidocr", id="light"),
        pytest.param(
            "torch_clients.txt",
            "optimum silero_vad ultralytics",
            id="torch",
            marks=pytest.mark.skipif("EDGEINFER_TORCH_CLIENTS" not in os.environ, reason="PyPI's torch takes 5 GB"),
        ),
    ],
)
def test_clients_give_their_usual_answers(media, requirements, clients):
    run([sys.executable, "-m", "venv", media / "env"])
    python = [media / "env/bin/python"]
    install = [*python, "-m", "pip", "install", "--no-compile"]
    run([*install, build_wheel("host", media), build_wheel("stand-in", media)])
    run([*install, "-r", HERE / requirements])
    ours = ask(python, media, clients.split())
    run([*install, "--force-reinstall", "onnxruntime==1.32.0"])
    assert_answer_alike(ours, ask(python, media, clients.split()))
    shutil.rmtree(media / "env")


def test_a_client_on_armv7(media):
    wheels = [build_wheel("armv7", media), build_wheel("stand-in", media)]
    run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", media / "for_host", "onnx-asr==0.12.0"])
    run([sys.executable, "-m", "pip", "download", "--no-deps", "--dest", media / "index", "onnx-asr==0.12.0"])
    python = arm_python("pi2", media / "env")
    install = [*python, "-m", "pip", "install", "--no-compile", "--no-index", "--find-links", media / "index"]
    assert "No matching distribution found for onnxruntime" in run([*install, "onnx-asr[cpu]"], status=1).stderr
    run([*install, *wheels])
    run([*install, "onnx-asr[cpu]"])
    host = ["env", f"PYTHONPATH={media}/for_host", sys.executable]
    assert_answer_alike(ask(python, media, ["onnx_asr_vad"]), ask(host, media, ["onnx_asr_vad"]))
