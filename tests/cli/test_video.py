"""MJPEG and Y4M, from files and pipes."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.media import echo_model, echoed, jpeg, photo, written

AS_IT_IS = "uint8[1,H,W,3]"
GREYS = [20, 120, 220]


@pytest.mark.parametrize(
    "frame",
    [
        jpeg,
        lambda grey: jpeg(grey, progressive=True) + bytes(7),
        lambda grey: jpeg(grey, comment=jpeg(0), restart_marker_blocks=1),
        lambda grey: b"--edge\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg(grey) + b"\r\n",
    ],
    ids=["plain", "padded", "with a thumbnail", "over HTTP"],
)
def test_mjpeg_gives_each_frame_and_fails_if_it_is_cut(edgeinfer, tmp_path, frame):
    video = b"".join(map(frame, GREYS))
    assert echoed(edgeinfer, AS_IT_IS, written(tmp_path / "v", video))[:, 0, 0, 0].tolist() == GREYS
    with written(tmp_path / "v", video[:-30]).open() as cut:
        done = edgeinfer("run", tmp_path / "echo.onnx", "-", stdin=cut, status=1)
    assert len(done.stdout.splitlines()) == 2 and "frame 2" in done.stderr


def test_a_photo_with_companions_is_one_picture(edgeinfer, tmp_path):
    with_preview = jpeg(20, format="MPO", save_all=True, append_images=[Image.new("RGB", (48, 32))])
    for content in (with_preview, jpeg(20) + b"MotionPhoto_Data" + jpeg(0)):
        assert echoed(edgeinfer, AS_IT_IS, written(tmp_path / "p.jpg", content))[:, 0, 0, 0].tolist() == [20]


def test_a_live_frame_is_answered_before_the_next_one_comes(edgeinfer, tmp_path):
    command = [*edgeinfer.command, "run", echo_model(tmp_path, "uint8[1,1,1,1]"), "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for grey in GREYS:
            process.stdin.write(jpeg(grey))
            assert json.loads(process.stdout.readline())["outputs"][0]["values"] == [grey]
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize(("name", "step"), [("420mpeg2", (2, 2)), ("422", (2, 1)), ("444", (1, 1)), ("mono", None)])
@pytest.mark.parametrize("full_range", [False, True])
def test_y4m_of_every_kind(edgeinfer, tmp_path, name, step, full_range):
    picture = photo(4, 3).resize((8, 6), Image.NEAREST).crop((0, 0, 7, 5))
    luma, *chroma = picture.convert("YCbCr").split()
    planes = [np.float32(luma), *(np.float32(plane.reduce(step)) for plane in chroma if step)]
    if not full_range:
        planes = [16 + planes[0] * 219 / 255, *(128 + (plane - 128) * 224 / 255 for plane in planes[1:])]
    frame = b"FRAME\n" + b"".join(np.uint8(plane.round()).tobytes() for plane in planes)
    video = f"YUV4MPEG2 W7 H5 F25:1 C{name}{' XCOLORRANGE=FULL' * full_range}\n".encode() + 2 * frame
    want = np.asarray(picture if step else luma.convert("RGB"))
    np.testing.assert_allclose(
        np.int32(echoed(edgeinfer, AS_IT_IS, written(tmp_path / "v", video))), [want] * 2, atol=4
    )
    done = edgeinfer("run", tmp_path / "echo.onnx", written(tmp_path / "v", video[:-1]), status=1)
    assert "into frame 1" in done.stderr


def test_other_pictures_back_to_back_are_refused(edgeinfer, tmp_path):
    for kind in ("PNG", "PPM"):
        path = written(tmp_path / "v", 2 * jpeg(0, format=kind))
        assert "MJPEG or Y4M" in edgeinfer.error("run", echo_model(tmp_path, AS_IT_IS), path)
