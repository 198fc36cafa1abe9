"""Sound files as real encoders write them; sounds/make.sh says how."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.media import echo_model, echoed, wav_bytes, written
from support.program import ONE_PER_TARGET, Program

SOUNDS = Path(__file__).with_name("sounds")
SIXTEEN_BITS = 2.0**-15
# By file: the rate, the number of samples, and how far the encoding may move one.
FILES = {
    "arecord_piped.wav": (8000, 2400, SIXTEEN_BITS),
    "ffmpeg_piped.wav": (8000, 2400, SIXTEEN_BITS),
    "ffmpeg_piped_rf64.wav": (8000, 2400, SIXTEEN_BITS),
    "ffmpeg_rf64.wav": (8000, 2400, SIXTEEN_BITS),
    "sox_piped.wav": (8000, 2400, SIXTEEN_BITS),
    "sox_piped_odd.wav": (8000, 2399, SIXTEEN_BITS),
    "sox_a_law.wav": (8000, 2400, 0.02),
    "sox_mu_law.wav": (8000, 2400, 0.02),
    "ffmpeg_piped.flac": (8000, 2400, SIXTEEN_BITS),
    "flac_stereo.flac": (44100, 13230, SIXTEEN_BITS),
    "ffmpeg_cover.mp3": (44100, 13230, 0.04),
    "lame_8000.mp3": (8000, 2400, 0.04),
    "lame_tagged.mp3": (44100, 13230, 0.04),
}


def tone(rate, count):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(count) / rate)


def piped(edgeinfer, folder, content, *flags):
    """Runs a model that echoes its input into out.npy, with these bytes coming through a pipe."""
    command = [*edgeinfer.command, "run", echo_model(folder, "float[T]"), "-", "-o", folder / "out.npy", *flags]
    return subprocess.run(command, input=content, capture_output=True, timeout=600)


@pytest.mark.parametrize("board", ONE_PER_TARGET)
def test_files_hold_the_tone_at_its_own_time_and_length(board, tmp_path):
    for name, (rate, count, tolerance) in FILES.items():
        got = echoed(Program(board), "float[T]", written(tmp_path / "sound", (SOUNDS / name).read_bytes()))
        np.testing.assert_allclose(got, tone(rate, count), atol=tolerance, err_msg=name)


@pytest.mark.parametrize("name", FILES)
def test_a_pipe_gives_what_the_file_does(edgeinfer, tmp_path, name):
    content = (SOUNDS / name).read_bytes()
    assert piped(edgeinfer, tmp_path, content).returncode == 0
    want = echoed(edgeinfer, "float[T]", written(tmp_path / name, content))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), want)


def test_mp3_that_does_not_state_its_delay_keeps_it(edgeinfer, tmp_path):
    delay = 576 + 529  # LAME's, and any decoder's.
    got = echoed(edgeinfer, "float[T]", written(tmp_path / "s.mp3", (SOUNDS / "ffmpeg_piped.mp3").read_bytes()))
    np.testing.assert_allclose(got[delay : delay + 2400], tone(8000, 2400), atol=0.04)


@pytest.mark.parametrize("name", [*FILES, "ffmpeg_piped.mp3"])
def test_a_truncated_file_is_refused(edgeinfer, tmp_path, name):
    content = (SOUNDS / name).read_bytes()
    # Where no length is stated, only a cut within a frame can show.
    in_header = [] if name == "lame_8000.mp3" else [content[:30]]  # That one begins with its frames.
    for cut in [content[:-303], *in_header] if "odd" not in name else [content[:-2]]:
        message = edgeinfer.error("run", echo_model(tmp_path, "float[T]"), written(tmp_path / name, cut))
        assert f"{name}: " in message and "truncated" in message, message
        done = piped(edgeinfer, tmp_path, cut)
        assert done.returncode == 1 and b"truncated" in done.stderr


def test_a_missing_part_is_not_passed_over(edgeinfer, tmp_path):
    for name, part in (("flac_stereo.flac", slice(3000, 3004)), ("ffmpeg_cover.mp3", slice(2000, 3000))):
        content = bytearray((SOUNDS / name).read_bytes())
        content[part] = bytes(part.stop - part.start)
        assert "damaged" in edgeinfer.error("run", echo_model(tmp_path, "float[T]"), written(tmp_path / name, content))


def test_a_raw_stream_that_is_cut_within_a_frame_fails(edgeinfer, tmp_path):
    assert piped(edgeinfer, tmp_path, bytes(400), "--raw", "s16le:16000:2").returncode == 0
    done = piped(edgeinfer, tmp_path, bytes(402), "--raw", "s16le:16000:2")
    assert done.returncode == 1 and b"2 byte(s) into a frame of 4" in done.stderr


@pytest.mark.parametrize("name", ["arecord_piped.wav", "ffmpeg_piped.wav", "sox_piped.wav", "lame_8000.mp3"])
def test_a_pipe_is_answered_before_it_ends(edgeinfer, tmp_path, name):
    command = [*edgeinfer.command, "run", echo_model(tmp_path, "float[1,800]"), "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write((SOUNDS / name).read_bytes())
        assert all(process.stdout.readline() for _ in range(3))
        process.stdin.close()
        assert (process.wait(60), process.stdout.read()) == (0, b"")


def test_files_of_different_rates_need_the_models(edgeinfer, tmp_path):
    paths = [written(tmp_path / f"{rate}.wav", wav_bytes(tone(rate, rate // 10), rate)) for rate in (16000, 48000)]
    command = ["run", echo_model(tmp_path, "float[1,1600]"), *paths, "-o", tmp_path / "out.npy"]
    message = edgeinfer(*command, status=1).stderr
    assert "48000.wav: its rate is 48000 Hz" in message and "--rate" in message
    edgeinfer(*command, "--rate", 16000)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[:, 50:-50], [tone(16000, 1600)[50:-50]] * 2, atol=1e-4)


def test_resampling_gives_the_whole_length(edgeinfer, tmp_path):
    for rate, count in ((8000, 1), (11025, 5000), (44100, 4097), (48000, 3), (768000, 20000), (1000, 4999)):
        path = written(tmp_path / "s.wav", wav_bytes(tone(rate, count), rate))
        assert len(echoed(edgeinfer, "float[T]", path, "--rate", 16000)) == -(-count * 16000 // rate)
