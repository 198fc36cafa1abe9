"""Several files or a folder, in batches."""

import csv
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.media import echo_model, fixed_model, saved, written
from support.onnx_models import save_model

NUMBERS = [1, 2, 9, 10, 11]


@pytest.fixture
def folder(tmp_path):
    """Each picture's level is its number."""
    (tmp_path / "photos/inner").mkdir(parents=True)
    for number in NUMBERS:
        saved(Image.new("L", (4, 4), number), tmp_path / f"photos/{number}.png")
    written(tmp_path / "photos/notes.txt", "not a picture")
    written(tmp_path / "photos/._1.png", "hidden")
    return tmp_path / "photos"


def batches_of(done):
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    for line in lines:
        assert [os.path.basename(item["file"]) for item in line["items"]] == [
            f"{level}.png" for level in line["outputs"][0]["values"]
        ]
    return [line["outputs"][0]["values"] for line in lines]


@pytest.mark.parametrize(
    ("batch_axis", "flags", "want"),
    [
        ("N", [], [[1], [2], [9], [10], [11]]),
        ("N", ["--batch", 2], [[1, 2], [9, 10], [11]]),
        ("1", ["--batch", 2], [[1], [2], [9], [10], [11]]),
        ("3", [], [[1, 2, 9], [10, 11]]),
    ],
)
def test_a_folder_runs_in_order_and_in_batches(edgeinfer, tmp_path, folder, batch_axis, flags, want):
    model = echo_model(tmp_path, f"uint8[{batch_axis},1,1,1]")
    done = edgeinfer("run", model, folder, "--json", "-o", tmp_path / "all.npy", *flags)
    assert batches_of(done) == want and "passed over 2" in done.stderr and "\r" not in done.stderr
    assert np.load(tmp_path / "all.npy").ravel().tolist() == NUMBERS


def test_unreadable_files_do_not_lose_the_rest(edgeinfer, tmp_path, folder):
    written(folder / "2.png", b"\x89PNG broken")
    files = [folder / f"{number}.png" for number in (404, *NUMBERS)]
    flags = ["--batch", 3, "--json", "-o", tmp_path / "out.csv"]
    done = edgeinfer("run", echo_model(tmp_path, "uint8[N,1,1,1]"), *files, *flags, status=1)
    assert batches_of(done) == [[1, 9, 10], [11]]
    assert all(words in done.stderr for words in ("404.png: cannot open", "2.png: it is a damaged", "2 of 6 files"))
    with open(tmp_path / "out.csv") as file:
        assert [row["y"] for row in csv.DictReader(file)] == ["1", "9", "10", "11"]


def test_other_sizes_start_a_new_batch_and_may_fail_alone(edgeinfer, tmp_path, folder):
    saved(Image.new("L", (3, 3), 9), folder / "9.png")
    text = """g (uint8[N,1,H,W] x, uint8 other) => (uint8[N,1] y) <int64[3] s = {0, -1, 16}> {
        flat = Reshape(x, s)  y = ReduceMax<axes = [2], keepdims = 0>(flat) }"""
    done = edgeinfer("run", save_model(tmp_path / "m.onnx", text), "other=0", folder, "--batch", 8, "--json", status=1)
    assert batches_of(done) == [[1, 2], [10, 11]] and "9.png: " in done.stderr


def test_drawings_go_into_a_folder_under_names_of_their_own(edgeinfer, tmp_path, folder):
    saved(Image.new("L", (6, 4)), folder / "1.jpg")
    command = ["run", fixed_model(tmp_path, {"y": np.ones((1, 1, 2, 2))}), folder, "--decode", "mask", "-o"]
    edgeinfer(*command, f"{tmp_path}/drawn/")
    assert {path.stem for path in (tmp_path / "drawn").iterdir()} == {"1-2", *map(str, NUMBERS)}
    assert "name a folder" in edgeinfer.error(*command, tmp_path / "one.png")
    assert "could replace the input" in edgeinfer.error(*command, folder)
    assert "holds no pictures" in edgeinfer.error("run", command[1], folder / "inner")


def test_a_terminal_gets_a_progress_bar(edgeinfer, tmp_path, folder):
    reader, terminal = pty.openpty()
    command = [*edgeinfer.command, "run", echo_model(tmp_path, "uint8[N,1,1,1]"), folder]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True, text=True)
    shown = b""
    while b"loaded in" not in shown:
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert b"] 2/5 \r" in shown and done.stdout.splitlines()[1] == f"{folder}/2.png: y 2"
