"""NumPy's files, written and read back by NumPy itself."""

import zipfile

import numpy as np
import pytest

from support.media import echo_model, echoed, written

WORDS = np.array([["tea", "café", ""], ["日本語", "a b", "🍓"]])


@pytest.mark.parametrize("array", [WORDS, WORDS.astype(">U5"), np.asfortranarray(WORDS), np.char.encode(WORDS)])
def test_strings(edgeinfer, tmp_path, array):
    np.save(tmp_path / "words.npy", array)
    assert echoed(edgeinfer, "string[2,3]", tmp_path / "words.npy").tolist() == WORDS.tolist()


def test_bad_strings_are_refused(edgeinfer, tmp_path):
    model, path = echo_model(tmp_path, "string[2,3]"), tmp_path / "words.npy"
    np.save(path, WORDS.astype(object))
    assert "astype(str)" in edgeinfer.error("run", model, path)
    np.save(path, WORDS)
    whole = path.read_bytes()
    assert "truncated" in edgeinfer.error("run", model, written(path, whole[:-1]))
    assert "no character" in edgeinfer.error("run", model, written(path, whole[:-4] + b"\xff" * 4))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(edgeinfer, tmp_path, save):
    model, path = echo_model(tmp_path, "float[N]"), tmp_path / "in.npz"
    values = np.arange(700_000, dtype=np.float32)  # Several of the blocks in which it is read and written.
    save(path, other=np.zeros(3), x=values)
    edgeinfer("run", model, f"x={path}", "-o", tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y"], values)
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert archive.testzip() is None
        assert archive.getinfo("y.npy").date_time == (1980, 1, 1, 0, 0, 0)

    whole = path.read_bytes()
    for damaged in (whole[:-30], whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]):
        assert "truncated or damaged" in edgeinfer.error("run", model, written(path, damaged))
