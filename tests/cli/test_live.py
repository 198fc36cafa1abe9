"""Frames from a pipe that does not wait: the newest frame, stalls, damage, and a camera's formats."""

import contextlib
import json
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.media import echo_model, echoed, jpeg, photo, written
from support.onnx_models import save_model
from support.program import run

ONE_PIXEL = "uint8[1,1,1,1]"
AS_IT_IS = "uint8[1,H,W,3]"


@contextlib.contextmanager
def started(edgeinfer, *arguments, **options):
    command = [*edgeinfer.command, "run", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_latest_passes_over_frames_that_came_while_it_was_busy(edgeinfer, tmp_path):
    """A line of this model is larger than a pipe holds, so the program is busy until the test reads it."""
    text = """g (uint8[1,1,1,1] x) => (uint8[1,1,1,1] y, uint8[1,1,1,200000] wide) {
        y = Identity(x)  shape = Constant<value = int64[4] {1, 1, 1, 200000}>()  wide = Expand(x, shape) }"""
    model = save_model(tmp_path / "m.onnx", text)
    frames = [bytes([number]) * 320 * 240 for number in range(200)]
    before = time.time()
    with started(edgeinfer, model, "-", "--raw", "gray:320x240", "--latest") as process:
        process.stdin.write(frames[0])
        first_byte = process.stdout.read(1)
        for frame in frames[1:]:
            process.stdin.write(frame)
        process.stdin.close()
        lines = [json.loads(line) for line in (first_byte + process.stdout.read()).splitlines()]
        assert process.wait(60) == 0
    items = [line["items"][0] for line in lines]
    assert [line["outputs"][0]["values"] for line in lines] == [[item["frame"]] for item in items]
    assert items[0]["frame"] == 0 and items[-1]["frame"] == 199 and len(items) <= 5
    assert [item["dropped"] for item in items] == [item["frame"] - answered for answered, item in enumerate(items)]
    assert before - 0.001 <= items[0]["time"] <= items[-1]["time"] <= time.time()


def test_a_pipe_answers_every_frame_by_default(edgeinfer, tmp_path):
    with written(tmp_path / "v", bytes(range(200))).open() as video:
        done = edgeinfer("run", echo_model(tmp_path, ONE_PIXEL), "-", "--raw", "gray:1x1", stdin=video)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["outputs"][0]["values"][0], line["items"][0]["dropped"]) for line in lines] == [
        (n, 0) for n in range(200)
    ]
    assert "--latest" in edgeinfer.error(
        "run", tmp_path / "echo.onnx", tmp_path / "v", "--raw", "gray:1x1", "--latest", status=2
    )


@pytest.mark.parametrize("flags", [[], ["--latest"]])
@pytest.mark.parametrize("sent", [0, 2, 4], ids=["never begins", "within a frame", "between frames"])
def test_a_stalled_stream_fails(edgeinfer, tmp_path, flags, sent):
    with started(
        edgeinfer, echo_model(tmp_path, ONE_PIXEL), "-", "--raw", "gray:4x4", "--timeout", 0.3, *flags
    ) as process:
        process.stdin.write(bytes(12 * sent))
        assert process.wait(60) == 1 and b"stalled" in process.stderr.read()


def test_ctrl_c_ends_a_waiting_stream(edgeinfer, tmp_path):
    with started(edgeinfer, echo_model(tmp_path, ONE_PIXEL), "-", "--latest") as process:
        process.stdin.write(jpeg(20) + jpeg(120))
        assert process.stdout.readline() and process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def noisy_jpeg(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(tmp_path / "noise.jpg")
    return (tmp_path / "noise.jpg").read_bytes()


@pytest.mark.parametrize(
    "damage",
    [lambda f: f[: len(f) // 2], lambda f: bytes(4) + f[4:], lambda f: f[:1500] + b"\xff\xe1\xff\xf0" + f[1504:]],
    ids=["cut", "without its start", "with a false marker"],
)
def test_a_damaged_frame_is_reported_counted_and_skipped(edgeinfer, tmp_path, damage):
    video = written(tmp_path / "v", jpeg(20) + jpeg(70) + damage(noisy_jpeg(tmp_path)) + jpeg(120) + jpeg(220))
    done = edgeinfer("run", echo_model(tmp_path, ONE_PIXEL), video, "--json", status=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["items"][0]["frame"], *line["outputs"][0]["values"]) for line in lines] == [
        (0, 20),
        (1, 70),
        (3, 120),
        (4, 220),
    ]
    assert "frame 2 is skipped" in done.stderr and "1 damaged frame(s)" in done.stderr


def padded(plane, stride):
    return np.pad(plane, ((0, 0), (0, stride - plane.shape[1])), constant_values=255).tobytes()


def test_the_formats_of_cameras_with_and_without_a_stride(edgeinfer, tmp_path):
    picture = photo(5, 3).resize((10, 6), Image.NEAREST)
    y, u, v = (np.asarray(plane) for plane in picture.convert("YCbCr").split())
    uv = np.dstack([u[:, ::2], v[:, ::2]]).reshape(6, 10)
    yuyv = np.dstack([y, uv]).reshape(6, 20)
    in_video_range = np.uint8(np.round(np.dstack([16 + y * (219 / 255), 128 + (uv - 128.0) * 224 / 255])))
    for raw, frame in {
        "yuv420:10x6:16": padded(y, 16) + padded(u[::2, ::2], 8) + padded(v[::2, ::2], 8),
        "nv12:10x6:full": padded(y, 10) + padded(uv[::2], 10),
        "nv12:10x6:16": padded(in_video_range[..., 0], 16) + padded(in_video_range[::2, :, 1], 16),
        "yuyv:10x6": in_video_range.tobytes(),
        "yuyv:10x6:32:full": padded(yuyv, 32),
        "rgb24:10x6:32": padded(np.asarray(picture).reshape(6, 30), 32),
    }.items():
        frames = echoed(edgeinfer, AS_IT_IS, written(tmp_path / "v", 2 * frame), "--raw", raw)
        np.testing.assert_allclose(np.int32(frames), [np.asarray(picture)] * 2, atol=4, err_msg=raw)
    assert "stride" in edgeinfer.error("run", tmp_path / "echo.onnx", tmp_path / "v", "--raw", "yuyv:10x6:12", status=2)


def test_what_needs_ffmpeg_or_a_camera_says_so(edgeinfer, tmp_path):
    model = echo_model(tmp_path, AS_IT_IS)
    message = edgeinfer.error("run", model, "rtsp://user:a&b@door/live?x=1")
    assert "-i 'rtsp://user:a&b@door/live?x=1'" in message and "--latest" in message
    assert "ffmpeg" in edgeinfer.error("run", model, written(tmp_path / "v.mp4", b"\0\0\0 ftypisom" + bytes(30)))
    assert "cannot open the camera" in edgeinfer.error("run", model, "/dev/v4l/by-id/unplugged")


@pytest.mark.full
@pytest.mark.parametrize("pixels", ["nv12", "yuyv422", "yuv420p"])
def test_the_frames_that_ffmpeg_writes(edgeinfer, tmp_path, pixels):
    picture = photo(64, 48)
    picture.save(tmp_path / "p.png")
    run(["ffmpeg", "-i", tmp_path / "p.png", "-pix_fmt", pixels, "-f", "rawvideo", tmp_path / "v"])
    frames = echoed(edgeinfer, AS_IT_IS, tmp_path / "v", "--raw", pixels.removesuffix("422") + ":64x48")
    assert np.abs(np.int32(frames[0]) - np.asarray(picture)).mean() < 2.5


@pytest.mark.full
@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "h264", "ts"])
def test_the_advised_ffmpeg_line_works(edgeinfer, tmp_path, ending):
    video = tmp_path / f"my clip.{ending}"
    run(["ffmpeg", "-f", "lavfi", "-i", "testsrc=size=64x48:rate=5:duration=1", "-pix_fmt", "yuv420p", video])
    advice = edgeinfer.error("run", echo_model(tmp_path, ONE_PIXEL), video).splitlines()[-1]
    done = run(["bash", "-o", "pipefail", "-c", advice.replace("| edgeinfer", "| " + shlex.quote(str(edgeinfer.path)))])
    assert len(done.stdout.splitlines()) == 5


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--latest"]])
def test_a_million_frames_leave_memory_and_descriptors_flat(edgeinfer, tmp_path, flags):
    model = echo_model(tmp_path, ONE_PIXEL)
    thousand = b"".join(b"FRAME\n" + bytes([number % 256]) * 64 for number in range(1000))
    with started(edgeinfer, model, "-", *flags, "-o", tmp_path / "log.csv", stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"YUV4MPEG2 W8 H8 Cmono\n")
        usage = []
        for thousands in (50, 950):
            for _ in range(thousands):
                process.stdin.write(thousand)
            proc = Path("/proc") / str(process.pid)
            usage.append((int((proc / "statm").read_text().split()[1]), len(list((proc / "fd").iterdir()))))
        process.stdin.close()
        assert process.wait(60) == 0
    assert usage[1][0] - usage[0][0] < 100 and usage[1][1] == usage[0][1], "resident pages and descriptors"
    assert (tmp_path / "log.csv").read_text().splitlines()[-1].split(",")[1] == "999999"
