"""-o FILE.wav, read back by Python's wave module."""

import wave

import numpy as np

from support.media import echo_model, wav_bytes, written


def read(path):
    with wave.open(str(path)) as file:
        assert (file.getnchannels(), file.getsampwidth()) == (1, 2)
        return file.getframerate(), np.frombuffer(file.readframes(file.getnframes()), "<i2").tolist()


def test_a_voice_plays_at_the_rate_that_is_given_or_published(edgeinfer, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[[0, 0.5, -1, 2, np.nan]]]))
    command = ["run", echo_model(tmp_path, "float[1,1,T]"), tmp_path / "x.npy", "-o", tmp_path / "o.wav"]
    assert "--rate" in edgeinfer.error(*command, status=2)
    written(tmp_path / "echo.onnx.json", '{"audio": {"sample_rate": 22050}}')
    for flags, rate in (([], 22050), (["--rate", 24000], 24000)):
        edgeinfer(*command, *flags)
        assert read(tmp_path / "o.wav") == (rate, [0, 16384, -32768, 32767, 0])


def test_windows_are_joined_to_the_length_of_the_recording(edgeinfer, tmp_path):
    sound = written(tmp_path / "s.wav", wav_bytes(np.arange(1, 8) / 32768, rate=8000))
    command = ["run", echo_model(tmp_path, "float[1,3]"), sound, "-o"]
    edgeinfer(*command, tmp_path / "o.wav")
    assert read(tmp_path / "o.wav") == (8000, [1, 2, 3, 4, 5, 6, 7])
    assert "--hop" in edgeinfer(*command, tmp_path / "o.wav", "--hop", 2, status=1).stderr
    assert "could replace the input" in edgeinfer.error(*command, sound)
