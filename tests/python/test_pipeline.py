"""Pipeline. The command's `run --json` on the same data in a file is the judge."""

import json
import logging
import re
import shutil
import wave

import numpy as np
import pytest
from PIL import Image

import edgeinfer as ei
from support.onnx_models import random_floats, save_model
from support.program import EXAMPLE, ROOT, Program

PIXELS = np.random.default_rng(0).integers(0, 256, (21, 30, 3), np.uint8)
SAMPLES = (random_floats(5003) * 4000).astype(np.int16)
SOUND_FLAGS = {"rate": 8000, "window": 100, "hop": 80, "state": {"next": "total"}}
SOUND_WORDS = ["--rate=8000", "--window=100", "--hop=80", "--state=next=total"]


def lines(*arguments):
    return [json.loads(line) for line in Program("host")("run", *arguments, "--json").stdout.splitlines()]


@pytest.fixture
def mirror(model_of):
    """Answers with the picture as it was prepared."""
    return model_of("g (float[1,3,8,10] x) => (float[1,3,8,10] y) { y = Identity(x) }")


@pytest.fixture
def listener(model_of):
    """Adds up the energy of the sound so far."""
    return model_of("""g (float[1,n] x, float[1,1] total) => (float[1,1] heard, float[1,1] next) {
      energy = ReduceSumSquare<axes=[1]>(x) next = Add(total, energy) heard = Identity(next)
    }""")


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def recorded(path, samples, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // len(samples), 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def with_fourth(pixels, value):
    return np.dstack([pixels, np.broadcast_to(np.uint8(value), pixels.shape[:2])])


def in_wider_rows(pixels):
    return np.pad(pixels, [(2, 0), (3, 5), (0, 0)])[2:, 3:-5]


@pytest.mark.parametrize(
    ("form", "order"),
    [
        pytest.param(lambda path: path, "rgb", id="path"),
        pytest.param(lambda path: path.read_bytes(), "bgr", id="bytes"),
        pytest.param(lambda path: np.fromfile(path, np.uint8), "rgb", id="encoded-array"),
        pytest.param(Image.open, "bgr", id="pillow"),
        pytest.param(lambda _: PIXELS, "rgb", id="array"),
        pytest.param(lambda _: PIXELS[:, :, ::-1].copy(), "bgr", id="opencv"),
        pytest.param(lambda _: PIXELS[:, :, ::-1].copy()[:, :, ::-1], "rgb", id="swapped-view"),
        pytest.param(lambda _: in_wider_rows(PIXELS), "rgb", id="row-stride"),
        pytest.param(lambda _: PIXELS[::-1].copy()[::-1], "rgb", id="bottom-up"),
        pytest.param(lambda _: np.asfortranarray(PIXELS), "rgb", id="column-major"),
        pytest.param(lambda _: in_wider_rows(with_fourth(PIXELS, 255)), "rgb", id="XBGR8888"),
        pytest.param(lambda _: with_fourth(PIXELS[:, :, ::-1], 0), "bgr", id="XRGB8888"),
        pytest.param(lambda _: with_fourth(PIXELS, 9)[:, :, :3], "rgb", id="three-of-four"),
    ],
)
def test_every_form_of_a_picture_gives_the_commands_answer(mirror, tmp_path, form, order):
    path = saved(tmp_path / "picture.png", PIXELS)
    (expected,) = lines(mirror, path, "--mean=0.1,0.2,0.3", "--std=0.5", "--fit=letterbox", "--bgr")
    pipeline = ei.Pipeline(mirror, mean=(0.1, 0.2, 0.3), std=0.5, fit="letterbox", bgr=True, channel_order=order)
    assert pipeline(form(path)) == pipeline(form(path)) == expected


@pytest.mark.parametrize(
    "pixels",
    [PIXELS[:, :, 0], with_fourth(PIXELS, PIXELS[:, :, 0]), PIXELS[:, :, 0] * np.uint16(251), PIXELS[:1, :1]],
    ids=["grey", "alpha", "16-bit", "one-pixel"],
)
def test_other_kinds_of_pixels(mirror, tmp_path, pixels):
    (expected,) = lines(mirror, saved(tmp_path / "picture.png", pixels), "--normalize=unit")
    assert ei.Pipeline(mirror, normalize="unit")(pixels) == expected


def test_a_palette_and_raw_frames(mirror, tmp_path):
    image = Image.fromarray(PIXELS).quantize(16)
    image.save(tmp_path / "palette.png")
    assert [ei.Pipeline(mirror, normalize="unit")(image)] == lines(mirror, tmp_path / "palette.png", "--normalize=unit")

    planes = PIXELS.ravel()[: 32 * 30].reshape(30, 32)
    planes.tofile(tmp_path / "frame.yuv")
    (expected,) = lines(mirror, tmp_path / "frame.yuv", "--normalize=unit", "--raw=yuv420:30x20:32")
    assert ei.Pipeline(mirror, normalize="unit", raw="yuv420:30x20:32")(planes)["outputs"] == expected["outputs"]


def test_uses_the_stored_recipe_and_the_files_beside_the_model(mirror, tmp_path, caplog):
    pipeline = ei.Pipeline(EXAMPLE / "model.onnx")
    with caplog.at_level(logging.INFO, "edgeinfer"):
        assert [pipeline(EXAMPLE / "boot.png")] == lines(EXAMPLE / "model.onnx", EXAMPLE / "boot.png")
    assert "28x28, grey" in caplog.text
    assert pipeline(EXAMPLE / "boot.png")["outputs"][0]["top"][0][0]["label"] == "ankle boot"

    settings = {"do_normalize": True, "image_mean": [0.2] * 3, "image_std": [0.4] * 3, "do_rescale": True}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    assert [ei.Pipeline(tmp_path)(PIXELS)] == lines(tmp_path, saved(tmp_path / "picture.png", PIXELS))
    with pytest.raises(ei.InvalidArgument, match="--normalize"):
        ei.Pipeline(tmp_path, no_recipe=True)(PIXELS)


def test_a_real_detector(shared):
    model, picture = shared / "models/ultraface_rfb320/model.onnx", shared / "models/media/astronaut.png"
    answer = ei.Pipeline(model, mean=127, std=128, decode="boxes", threshold=0.6, threads=1)(Image.open(picture))
    assert [answer] == lines(model, picture, "--mean=127", "--std=128", "--decode=boxes", "--threshold=0.6")
    assert len(answer["boxes"][0]) == 1


@pytest.mark.parametrize(("rate", "channels"), [(None, 1), (8000, 2), (11025, 1)])
def test_sound_in_pieces_gives_the_answers_of_its_file(listener, tmp_path, rate, channels):
    samples = SAMPLES if channels == 1 else np.stack([SAMPLES, SAMPLES[::-1]], 1)
    path = recorded(tmp_path / "sound.wav", samples, rate or 8000)
    expected = lines(listener, path, *SOUND_WORDS)
    pipeline = ei.Pipeline(listener, **SOUND_FLAGS)
    assert list(pipeline.answers(path)) == expected
    for convert in (np.asarray, lambda piece: piece / 32768):  # The second recording starts afresh.
        answers = [pipeline(convert(piece), rate) for piece in np.split(samples, [3, 3, 90, 4500, 4501])]
        assert answers[0] == {"items": [], "outputs": []}
        answers = [answer for answer in [*answers, pipeline.end_sound()] if answer["items"]]
        assert sum((answer["items"] for answer in answers), []) == [line["items"][0] for line in expected]
        heard = sum((answer["outputs"][0]["values"] for answer in answers), [])
        assert heard == [line["outputs"][0]["values"][0] for line in expected]
        assert all(answer["outputs"][0]["shape"] == [len(answer["items"]), 1] for answer in answers)


def test_bytes_from_a_microphone_and_reset(listener):
    pipeline = ei.Pipeline(listener, raw="s16le:8000", **SOUND_FLAGS)
    first = pipeline(SAMPLES[:80].tobytes())
    assert pipeline(SAMPLES[:80].tobytes())["items"] == [{"start": 0.01, "end": 0.02}]
    with pytest.raises(ei.InvalidArgument, match="3 bytes are not a whole number of samples"):
        pipeline(b"abc")
    pipeline.reset()
    assert pipeline(SAMPLES[:80].tobytes()) == first


def test_arrays_tables_and_further_inputs(model_of, tmp_path):
    model = model_of("g (float[n,3] x, float gain) => (float[n,3] y) { y = Mul(x, gain) }")
    (tmp_path / "rows.csv").write_text("1,2,3\n4,5,6\n")
    pipeline = ei.Pipeline(model, inputs={"gain": 2}, dim={"n": 2})
    assert [pipeline(tmp_path / "rows.csv")] == lines(model, tmp_path / "rows.csv", "gain=2")
    assert pipeline(np.float32([[1, 2, 3], [4, 5, 6]]))["outputs"][0]["values"] == [2, 4, 6, 8, 10, 12]
    with pytest.raises(ei.Error, match="taken for sound.*needs all its axes"):
        pipeline(np.float32([1, 2, 3]))


def test_changes_holds_back_what_is_not_new():
    pipeline, boot = ei.Pipeline(EXAMPLE / "model.onnx", changes=True), np.asarray(Image.open(EXAMPLE / "boot.png"))
    assert [bool(pipeline(picture)["outputs"]) for picture in (boot, boot, boot.T, boot.T)] == [
        True,
        False,
        True,
        False,
    ]


def test_takes_every_flag_of_the_command_that_neither_prints_nor_saves():
    listed = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", Program("host")("run", "--help").stdout, re.M))
    unknown = set()
    for flag in listed:
        with pytest.raises(ei.Error) as caught:
            ei.Pipeline("absent.onnx", **{flag[2:].replace("-", "_"): "?"})
        if "there is no flag" in str(caught.value):
            unknown.add(flag[2:])
    printing, saving = (
        "append help json profile",
        "freeze-initializers growth-budget no-verify output save-optimized tolerance",
    )
    assert len(listed) > 30 and unknown == {"max-memory", *printing.split(), *saving.split()}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"top": 0}, "--top must lie between"),
        ({"fit": "squash"}, "--fit squash: it must be one of stretch"),
        ({"labels": ["cat", "dog"]}, "--labels takes one value"),
        ({"channel_order": "gbr"}, "channel_order"),
    ],
)
def test_a_bad_flag_is_refused_at_once(flags, message):
    with pytest.raises(ei.InvalidArgument, match=message):
        ei.Pipeline(EXAMPLE / "model.onnx", **flags)


def test_a_bad_input_leaves_it_usable(tmp_path):
    pipeline = ei.Pipeline(EXAMPLE / "model.onnx")
    expected = lines(EXAMPLE / "model.onnx", EXAMPLE / "boot.png")
    for bad in (tmp_path / "absent.png", b"\x01\x02", (EXAMPLE / "boot.png").read_bytes()[:99], PIXELS[:0], PIXELS / 2):
        with pytest.raises(ei.Error):
            pipeline(bad)
        assert [pipeline(EXAMPLE / "boot.png")] == expected
    misfit = ei.Pipeline(EXAMPLE / "model.onnx", iou=0.5)
    for _ in range(2):
        with pytest.raises(ei.InvalidArgument, match="--iou is for boxes"):
            misfit(EXAMPLE / "boot.png")


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    text = "g (float[1,3,8,10] x) => (float[1,1,6] y) { y = Identity(row) }"
    model = save_model(tmp_path / "plain.onnx", text, weights={"row": np.float32([[[1, 2, 5, 6, 0.9, 0]]])})
    (tmp_path / "labels.txt").write_text("person\n")
    flags = ["--normalize=unit", "--decode=yolov10", "--labels", tmp_path / "labels.txt"]
    Program("host")("optimize", model, "-o", tmp_path / "detector.onnx", *flags)
    shutil.copy(saved(tmp_path / "picture.png", PIXELS), tmp_path / "door.jpg")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.S)[1])
    assert capsys.readouterr().out.startswith("person 0.9 [3")
