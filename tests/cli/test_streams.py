"""Sound, windows, state, and streams on standard input."""

import json
import signal
import subprocess
import wave

import numpy as np
import pytest
from PIL import Image

from support.media import echo_model, echoed, photo, wav_bytes, written
from support.onnx_models import save_model

TONE = 0.5 * np.sin(np.arange(1000) / 7)
SUMMING = """g (float[1,T] x, float[N,1] total) => (float[1,1] y, float[1,1] next) {
    sum = ReduceSum(x)  next = Add(total, sum)  y = Identity(next) }"""


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def start(edgeinfer, *arguments):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    return subprocess.Popen([*edgeinfer.command, "run", *map(str, arguments)], bufsize=0, **pipes)


def test_wav_of_every_kind(edgeinfer, tmp_path):
    for bits, floats in ((8, False), (16, False), (24, False), (32, False), (32, True), (64, True)):
        for extensible, samples in ((False, TONE), (True, np.stack([TONE + 0.25, TONE - 0.25], axis=1))):
            path = written(tmp_path / "sound", wav_bytes(samples, bits=bits, floats=floats, extensible=extensible))
            np.testing.assert_allclose(echoed(edgeinfer, "float[N,T]", path), [TONE], atol=max(2.0**-bits, 1e-7))
    with wave.open(str(tmp_path / "p.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.int16([-32768, 5, 32767]).tobytes())
    assert echoed(edgeinfer, "int16[1,1,T]", tmp_path / "p.wav").tolist() == [[[-32768, 5, 32767]]]


def test_broken_sound_is_refused(edgeinfer, tmp_path):
    whole = wav_bytes(TONE)
    for content, cause in (
        (whole[:-100], "truncated: 100 bytes"),
        (whole[:30], "truncated before its samples"),
        (whole[:20] + b"\x55" + whole[21:], "compressed"),
        (wav_bytes(TONE, rate=0), "rate of 0 Hz"),
        (whole[: whole.index(b"data") + 4] + bytes(4), "no samples"),
    ):
        message = edgeinfer.error("run", echo_model(tmp_path, "float[N,T]"), written(tmp_path / "bad.wav", content))
        assert "bad.wav: " in message and cause in message
    message = edgeinfer.error("run", echo_model(tmp_path, "float[1,80,3000]"), written(tmp_path / "s.wav", whole))
    assert "spectrogram" in message


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000])
def test_resampling_keeps_a_tone_and_drops_what_would_alias(edgeinfer, tmp_path, rate):
    def tone(hertz, at_rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(at_rate // 2) / at_rate)

    samples = tone(3000, rate) + (tone(9000, rate) if rate > 18000 else 0)
    path = written(tmp_path / "s.wav", wav_bytes(samples, rate, bits=32, floats=True))
    got = echoed(edgeinfer, "float[T]", path, "--rate", 16000)
    assert len(got) == 8000
    np.testing.assert_allclose(got[100:-100], tone(3000, 16000)[100:-100], atol=2e-4)


def test_an_input_that_takes_the_rate_sets_it(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", "g (float[1,T] x, int64 sr) => (int64[2] y) { y = Shape(x) }")
    path = written(tmp_path / "s.wav", wav_bytes(TONE, 32000))
    assert edgeinfer.json("run", model, path, "sr=16000")["outputs"][0]["values"] == [1, 500]


def test_windows_step_through_the_sound(edgeinfer, tmp_path):
    path = written(tmp_path / "s.wav", wav_bytes(np.arange(1, 8) / 32768, rate=1000))
    for declaration, flags, want in (
        ("int16[1,3]", [], [[1, 2, 3], [4, 5, 6], [7, 0, 0]]),
        ("int16[N,T]", ["--window", 4, "--hop", 3], [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 0, 0]]),
        ("int16[N,T]", ["--window", 2, "--hop", 5, "--batch", 2], [[1, 2], [6, 7]]),
    ):
        assert echoed(edgeinfer, declaration, path, *flags).tolist() == want
    done = edgeinfer("run", tmp_path / "echo.onnx", path, "--window", 4, "--hop", 3, "--json")
    times = [(item["start"], item["end"]) for line in lines_of(done) for item in line["items"]]
    assert times == [(0, 0.003), (0.003, 0.006), (0.006, 0.007)]
    assert "is for sound or" in edgeinfer.error("run", tmp_path / "echo.onnx", "x=0", "--window", 4, status=2)


def test_state_is_fed_back_and_starts_again_for_each_recording(edgeinfer, tmp_path):
    path = written(tmp_path / "s.wav", wav_bytes([0.125] * 6))
    command = ["run", save_model(tmp_path / "m.onnx", SUMMING), "--window", 2, "--state", "next=total", "--json"]
    for inputs, want in (([path, path], [0.25, 0.5, 0.75] * 2), ([path, "total=1"], [1.25, 1.5, 1.75])):
        assert [line["outputs"][0]["values"][0] for line in lines_of(edgeinfer(*command, *inputs))] == want
    assert "--batch cannot go with --state" in edgeinfer.error(*command, path, "--batch", 2)
    assert "the outputs are 'y', 'next'" in edgeinfer.error(*command, path, "--state", "total=next")


def test_high_stretches_bridge_short_pauses(edgeinfer, tmp_path):
    model = save_model(tmp_path / "m.onnx", "g (float[1,100] x) => (float[1,1] p) { p = ReduceMax(x) }")
    levels = np.repeat([0, 0.9, 0, 0.9, 0, 0, 0, 0, 0.9, 0.9], 100)
    report = edgeinfer("run", model, written(tmp_path / "s.wav", wav_bytes(levels, 1000))).stdout.splitlines()
    assert report[10:] == ["p is high from 0.10 s to 0.40 s", "p is high from 0.80 s to 1.00 s"]


@pytest.mark.parametrize("header", [False, True])
def test_a_stream_is_answered_as_it_comes_and_ends_on_ctrl_c(edgeinfer, tmp_path, header):
    model = save_model(tmp_path / "m.onnx", SUMMING)
    flags = ["--window", 2, "--rate", 16000, "--state", "next=total", "-o", tmp_path / "log.csv"]
    with start(edgeinfer, model, "-", *flags) as process:
        first = wav_bytes([0.125] * 6, length=0x7FFFFFFF) if header else np.int16([4096] * 6).tobytes()
        process.stdin.write(first)
        totals = [json.loads(process.stdout.readline())["outputs"][0]["values"][0] for _ in range(3)]
        process.stdin.write(np.int16([4096] * 2).tobytes())
        totals.append(json.loads(process.stdout.readline())["outputs"][0]["values"][0])
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGINT)  # As timeout(1) does.
        assert (totals, process.wait(60), process.stdout.read()) == ([0.25, 0.5, 0.75, 1], 0, b"")
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 5


def test_an_endless_stream_keeps_memory_flat_and_ends_with_its_reader(edgeinfer, tmp_path):
    def resident_kilobytes(after_lines):
        for _ in range(after_lines):
            assert process.stdout.readline()
        with open(f"/proc/{process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmRSS"))

    model = save_model(tmp_path / "m.onnx", SUMMING)
    flags = ["--raw", "s16le:16000:2", "--window", "512", "--state", "next=total", "--threads", "1"]
    with subprocess.Popen([*edgeinfer.command, "run", model, "/dev/zero", *flags], stdout=subprocess.PIPE) as process:
        early = resident_kilobytes(1000)
        assert resident_kilobytes(20000) < early + 500
        process.stdout.close()
        assert process.wait(60) == 0


def yuv420(rgb, red, blue):
    r, g, b = np.moveaxis(np.asarray(rgb, float), -1, 0)
    y = red * r + (1 - red - blue) * g + blue * b
    planes = [16 + y * 219 / 255, *(128 + (c - y)[::2, ::2] / (1 - k) * 112 / 255 for c, k in ((b, blue), (r, red)))]
    return b"".join(np.uint8(np.round(plane)).tobytes() for plane in planes)


def test_raw_frames_give_a_line_each(edgeinfer, tmp_path):
    small, wide = (np.asarray(photo(n, 2).resize((2 * n, 4), Image.NEAREST)) for n in (3, 640))
    for raw, rgb, frame, levels in (
        ("rgb24:6x4", small, small.tobytes(), 0),
        ("bgr24:6x4", small, small[..., ::-1].tobytes(), 0),
        ("gray:6x4", small[..., [0, 0, 0]], small[..., 0].tobytes(), 0),
        ("yuv420p:6x4", small, yuv420(small, 0.299, 0.114), 2),
        ("yuv420p:1280x4", wide, yuv420(wide, 0.2126, 0.0722), 2),
    ):
        with written(tmp_path / "video", frame * 2 + frame[:5]).open() as video:
            done = edgeinfer("run", echo_model(tmp_path, "uint8[1,H,W,3]"), "-", "--raw", raw, stdin=video, status=1)
        assert [[item["frame"] for item in line["items"]] for line in lines_of(done)] == [[0], [1]]
        assert "it ends 5 bytes into frame 2" in done.stderr
        np.testing.assert_allclose(lines_of(done)[1]["outputs"][0]["values"], rgb.ravel().astype(int), atol=levels)


def test_a_whole_file_may_come_through_a_pipe(edgeinfer, tmp_path):
    model = echo_model(tmp_path, "uint8[N,2]")
    assert edgeinfer.json("run", model, "-", input="a,b\n1,2\n")["outputs"][0]["values"] == [1, 2]
    assert "--raw" in edgeinfer("run", model, "-", input="\1\2\3", status=1).stderr
