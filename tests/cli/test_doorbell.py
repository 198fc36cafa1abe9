"""The commands of docs/doorbell.md, with a local broker and a synthetic camera."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from support.media import with_metadata, written
from support.onnx_models import save_model
from support.program import ROOT, run

pytestmark = pytest.mark.full
PAGE = (ROOT / "docs/doorbell.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def door(tmp_path):
    """A folder with a detector that sees a cat in every picture, and a person in a bright one."""
    text = """g (float[1,3,32,32] images) => (float[1,6,10] output0) {
        light = ReduceMean<keepdims = 0>(images)  person = Mul(light, place)  output0 = Add(person, rest) }"""
    place, rest = np.zeros((2, 1, 6, 10), np.float32)
    place[0, 4, 0], rest[0, :4], rest[0, 5, 1] = 0.5, 16, 0.9
    model = save_model(tmp_path / "model.onnx", text, weights={"place": place, "rest": rest})
    with_metadata(model, {"task": "detect", "names": "{0: 'person', 1: 'cat'}"})
    return tmp_path


@pytest.fixture
def broker():
    port = free_port()
    with running("/usr/sbin/mosquitto", "-p", port, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "running" in line)
        yield port


def test_the_script_publishes_each_visit(edgeinfer, door, broker):
    """ffmpeg cannot play an RTSP server, so the camera sends its stream to a script that listens for it."""
    address = f"rtsp://127.0.0.1:{free_port()}/door"
    written(door / "ffmpeg", f'#!/bin/sh\nexec {shutil.which("ffmpeg")} -rtsp_flags listen "$@"\n').chmod(0o755)
    settings = {"CAMERA": address, "BROKER": "127.0.0.1", "PORT": str(broker), "RUNTIME_DIRECTORY": str(door)}
    environment = os.environ | settings | {"PATH": f"{door}:{edgeinfer.path.parent}:{os.environ['PATH']}"}
    visit = "color=black:64x48:rate=15:duration=9,negate=enable='between(t,4,6)'"
    camera = ["ffmpeg", "-re", "-f", "lavfi", "-i", visit, "-g", 5, "-f", "rtsp", "-rtsp_transport", "tcp", address]
    subscribe = ["mosquitto_sub", "-h", "127.0.0.1", "-p", broker, "-t", "doorbell/answer", "-C", 3, "-W", 60]
    with (
        running(*subscribe, stdout=subprocess.PIPE) as subscriber,
        running("bash", written(door / "doorbell.sh", block("bash")), cwd=door, env=environment) as script,
    ):
        while "refused" in run(camera, status=None).stderr and script.poll() is None:
            time.sleep(0.2)
        messages = [json.loads(line) for line in subscriber.stdout]
        assert [[box["label"] for box in message["boxes"][0]] for message in messages] == [[], ["person"], []]
        assert script.wait(60) == 0
    assert Image.open(door / "latest.jpg").size == (64, 48)


def test_systemd_accepts_the_unit(tmp_path):
    done = run(["systemd-analyze", "verify", written(tmp_path / "doorbell.service", block("ini"))])
    assert "doorbell.service" not in done.stderr


def test_the_python_program_publishes_each_visit(door, monkeypatch):
    """picamera2 and the MQTT client are fakes."""
    camera, mqtt = mock.Mock(), mock.Mock()
    levels = [0] * 6 + [255, 0] + [255] * 6 + [0] * 6
    camera.Picamera2().capture_array.side_effect = [*(np.full((480, 640, 3), n, np.uint8) for n in levels), EOFError]
    for name, fake in {"picamera2": camera, "paho": mock.Mock(), "paho.mqtt": mqtt}.items():
        monkeypatch.setitem(sys.modules, name, fake)
    monkeypatch.chdir(door)
    with pytest.raises(EOFError):
        exec(block("python"), {})
    assert [len(json.loads(call.args[1])["boxes"][0]) for call in mqtt.publish.single.call_args_list] == [0, 1, 0]
