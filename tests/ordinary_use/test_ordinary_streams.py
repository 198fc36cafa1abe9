"""Streams and video, in ordinary use."""

import io
import json
import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from support.ordinary_use import (
    assert_refused,
    end_stream_with,
    identity,
    open_stream,
    run,
    saved_rows,
    values,
    write,
)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_the_log_of_a_stream_holds_the_rows_answered_before_a_signal(name):
    identity([1, 4], "int16")
    samples = np.arange(80, dtype="<i2").reshape(20, 4)
    end_stream_with(signal.Signals[name], samples.tobytes(), 20, "--raw", "s16le:16000", "-o", "log.csv")
    assert "log.csv" in os.listdir()
    assert saved_rows("log.csv", "y") == samples.tolist()


def test_rows_on_standard_input_are_answered_before_it_ends():
    identity(["n", 2])
    with open_stream(b"a,b\n1,2\n3,4\n5,6\n", 3, "--batch", "1", "--json") as (_, lines):
        assert [json.loads(line)["outputs"][0]["values"] for line in lines] == [[1, 2], [3, 4], [5, 6]]


def test_a_stream_that_is_cut_within_a_frame_fails():
    identity([1, 2, 2, 3], "uint8")
    assert_refused(run("-", "--raw", "rgb24:2x2", "--normalize", "raw", input="a" * (12 + 12 + 6)), "frame")


@pytest.mark.parametrize("width, height", [(640, 480), (1280, 720)])
def test_yuv420_is_full_range_bt601_as_rpicam_vid_writes_it(width, height):
    identity([1, 2, 2, 3], "uint8")
    colours = [(16, 16, 16), (235, 235, 235), (200, 60, 60), (60, 180, 60)]
    with open("v.yuv", "wb") as file:
        for colour in colours:
            y, u, v = Image.new("RGB", (width, height), colour).convert("YCbCr").split()
            file.write(y.tobytes() + u.reduce(2).tobytes() + v.reduce(2).tobytes())
    frames = values("v.yuv", "--raw", f"yuv420:{width}x{height}", "--normalize", "raw")
    assert_allclose(frames[:, 0, 0], colours, atol=3)


def test_an_mjpeg_file_gives_an_answer_for_each_frame():
    identity([1, 3, 16, 16])
    greys, video = range(10, 210, 10), io.BytesIO()
    for grey in greys:
        Image.new("RGB", (16, 16), (grey,) * 3).save(video, "JPEG", quality=95)
    write("v.mjpeg", video.getvalue())
    assert_allclose(values("v.mjpeg", "--normalize", "raw").mean((1, 2, 3)), greys, atol=2)


def test_a_y4m_file_gives_an_answer_for_each_frame():
    identity([1, 3, 16, 16])
    greys = [40, 80, 120, 160, 200]
    frames = b"".join(b"FRAME\n" + bytes([grey] * 256 + [128] * 128) for grey in greys)
    write("v.y4m", b"YUV4MPEG2 W16 H16 F25:1 Ip A1:1 C420jpeg XYSCSS=420JPEG XCOLORRANGE=FULL\n" + frames)
    assert_allclose(values("v.y4m", "--normalize", "raw").reshape(-1, 768), [[grey] * 768 for grey in greys], atol=2)
