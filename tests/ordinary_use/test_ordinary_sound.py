"""Sound, in ordinary use."""

import struct
import wave

import numpy as np
from numpy.testing import assert_allclose

from support.ordinary_use import (
    assert_refused,
    identity,
    refused,
    run,
    values,
    write,
)


def tone(rate):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)


def test_a_series_with_mixed_rates_is_resampled_or_the_odd_file_refused():
    identity([1, 16000])
    for name, rate in (("1.wav", 16000), ("2.wav", 48000)):
        with wave.open(name, "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((tone(rate) * 32768).astype("<i2").tobytes())
    if not refused(run("1.wav", "2.wav", "-o", "out.npy"), r"2\.wav.*(48000|48 kHz|rate)"):
        assert_allclose(np.load("out.npy")[:, 200:-200], [tone(16000)[200:-200]] * 2, atol=0.02)


def rf64(sound):
    """Mono at 16 kHz, with a title after the samples."""
    samples = (sound * 32768).astype("<i2")
    chunks = b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, 16000, 32000, 2, 16)
    chunks += b"data\xff\xff\xff\xff" + samples.tobytes()
    chunks += b"LIST" + struct.pack("<I", 20) + b"INFOINAM" + struct.pack("<I", 8) + b"Kitchen\0"
    sizes = b"ds64" + struct.pack("<IQQQI", 28, 40 + len(chunks), samples.nbytes, samples.size, 0)
    return b"RF64\xff\xff\xff\xffWAVE" + sizes + chunks


def test_an_rf64_file_has_the_length_that_it_states():
    identity([1, "n"])
    write("a.wav", rf64(tone(16000)))
    assert_allclose(values("a.wav"), [tone(16000)], atol=1e-4)


def test_a_truncated_rf64_file_is_refused_as_a_plain_wav_file_is():
    identity([1, "n"])
    write("a.wav", rf64(tone(16000))[:16000])
    assert_refused(run("a.wav"), "truncated")
