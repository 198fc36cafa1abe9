"""What a program that runs for months needs: filters, changes, logs, and short lines."""

import csv
import json

import numpy as np
import pytest
from PIL import Image
from scipy.special import softmax

from support.media import echo_model, fixed_model, photo, saved, wav_bytes, written
from support.onnx_models import save_model

ANIMALS = "cat\ndog\ntabby, tabby cat\nFox\n"


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def detect(edgeinfer, tmp_path):
    """Runs a detector on frames, each given as the animals that it shows: c, d, t and f, or - for none."""
    text = """g (float[1,1,1,4] x) => (float[1,4,4] boxes, float[1,4] scores, int64[1,4] classes) {
        boxes = Identity(places)  scores = Flatten(x)  classes = Identity(numbers) }"""
    weights = {"places": np.float32([[[0, 0, 1, 1]] * 4]), "numbers": np.int64([[0, 1, 2, 3]])}
    model = save_model(tmp_path / "m.onnx", text, weights=weights)
    flags = [
        "--raw",
        "gray:4x1",
        "--normalize",
        "unit",
        "--decode",
        "boxes",
        "--labels",
        written(tmp_path / "l.txt", ANIMALS),
    ]

    def run(frames, *more, **options):
        video = written(tmp_path / "v", b"".join(bytes(255 * (a in frame) for a in "cdtf") for frame in frames))
        return edgeinfer("run", model, video, "--json", *flags, *more, **options)

    return run


def seen(done):
    return [
        (line["items"][0]["frame"], "".join(box["label"][0] for box in line["boxes"][0])) for line in lines_of(done)
    ]


def test_classes_go_by_name_synonym_or_number_and_come_before_the_limit(detect):
    assert seen(detect(["cdtf"], "--classes", "fox, DOG")) == [(0, "dF")]
    assert seen(detect(["cdtf"], "--classes", "tabby cat,3", "--top", 1)) == [(0, "t")]
    assert "'tabby, tabby cat', 'cat'" in detect(["c"], "--classes", "tab", status=2).stderr


def test_changes_outlast_the_hold_time(detect):
    quiet, dog = ["-"] * 30, ["d"] * 30
    assert seen(detect([*quiet, *dog, *quiet], "--changes", "--hold", 0.49)) == [(0, ""), (45, "d"), (75, "")]
    assert seen(detect([*quiet, "d", "d", *quiet, "c"], "--changes")) == [(0, "")]
    assert seen(detect(["-", "d", "d", "-"], "--changes", "--hold", 0)) == [(0, ""), (1, "d"), (3, "")]
    assert seen(detect([*quiet, "c", "c"], "--changes")) == [(0, ""), (31, "c")]
    assert seen(detect([*quiet, *dog, *["dc"] * 30], "--changes", "--classes", "cat", "--hold", 0)) == [
        (0, ""),
        (60, "c"),
    ]


def test_a_thing_that_is_seen_in_most_frames_counts_and_a_stray_one_does_not(detect):
    answers = seen(detect(["-", *["d", "d", "dc", "-"] * 20], "--changes"))
    assert [labels for _, labels in answers] == ["", "d"]


def test_changes_of_labels_and_of_a_probability(edgeinfer, tmp_path):
    table = written(tmp_path / "t.csv", "a,b,c\n3,2,1\n3,1,2\n1,3,2\n1,4,2\n")
    model = echo_model(tmp_path, "float[N,3]")
    assert [line["items"] for line in lines_of(edgeinfer("run", model, table, "--json", "--top", 2, "--changes"))] == [
        [{"line": 2}],
        [{"line": 4}],
    ]
    assert "--changes needs" in edgeinfer.error("run", model, table, "--changes", status=2)
    assert "--hold" in edgeinfer.error("run", model, table, "--top", 1, "--changes", "--hold", 1, status=2)
    loudness = save_model(tmp_path / "m.onnx", "g (float[1,100] x) => (float[1,1] y) { y = ReduceMax<axes=[1]>(x) }")
    sound = written(tmp_path / "s.wav", wav_bytes([0] * 1000 + [0.4] * 1000, rate=1000))
    done = edgeinfer("run", loudness, sound, "--json", "--changes", "--threshold", 0.3, "--hold", 0.25)
    assert [line["items"][0]["start"] for line in lines_of(done)] == [0, 1.3]


def test_a_log_is_appended_to_across_restarts(detect, tmp_path):
    log = tmp_path / "log.csv"
    detect(["c"], "-o", log, "--append")
    detect(["d", "-"], "-o", log, "--append")
    with log.open("a") as file:
        file.write("half a li")
    detect(["f"], "-o", log, "--append")
    assert [row["label"] for row in rows_of(log)] == ["cat", "dog", "", None, "Fox"]
    other = written(tmp_path / "other.csv", "a,b\n1,2\n")
    assert "nothing was appended" in detect(["c"], "-o", other, "--append", status=1).stderr
    assert other.read_text() == "a,b\n1,2\n"
    assert "--append" in detect(["c"], "-o", tmp_path / "p.png", "--append", status=2).stderr


def test_a_drawing_as_jpeg(edgeinfer, tmp_path):
    model = fixed_model(tmp_path, {"boxes": [[[0.1, 0.3, 0.6, 0.9]]], "scores": [[[0.9]]]})
    picture = saved(photo(256, 128), tmp_path / "p.png")
    for name in ("drawn.png", "drawn.JPG"):
        edgeinfer("run", model, picture, "--decode", "boxes", "-o", tmp_path / name)
    lossy, exact = Image.open(tmp_path / "drawn.JPG"), Image.open(tmp_path / "drawn.png")
    assert lossy.format == "JPEG" and np.abs(np.int32(lossy) - np.int32(exact)).mean() < 4


def test_probabilities_and_a_threshold_on_scores(edgeinfer, tmp_path):
    logits = [[0.5, 0.9, 0.1, 0.2]]
    picture, labels = saved(photo(8, 8), tmp_path / "p.png"), written(tmp_path / "l.txt", ANIMALS)

    def top(model, *flags):
        entries = edgeinfer.json("run", model, picture, "--labels", labels, *flags)["outputs"][0]["top"][0]
        return {entry["index"]: entry["score"] for entry in entries}

    model = fixed_model(tmp_path, {"y": logits})
    assert top(model, "--probabilities") == pytest.approx(dict(enumerate(softmax(logits[0]))))
    assert top(model, "--threshold", 0.25) == pytest.approx({1: 0.9, 0: 0.5})
    assert top(model, "--classes", "fox,cat", "--probabilities").keys() == {0, 3}
    edgeinfer("run", model, picture, "--labels", labels, "--top", 2, "--threshold", 0.3, "-o", tmp_path / "t.csv")
    assert [(row["y label 1"], row["y label 2"]) for row in rows_of(tmp_path / "t.csv")] == [("dog", "")]
    sigmoid = "g (float[1,3,8,8] x) => (float[1,4] y) { y = Sigmoid(w) }"
    model = save_model(tmp_path / "m.onnx", sigmoid, weights={"w": np.float32(logits)})
    assert top(model, "--probabilities", "--normalize", "unit")[1] == pytest.approx(1 / (1 + np.exp(-0.9)))


def test_a_streams_line_with_top_has_no_values(edgeinfer, tmp_path):
    model = fixed_model(tmp_path, {"y": [np.arange(1000.0)]})
    with written(tmp_path / "v", bytes(64)).open() as video:
        done = edgeinfer("run", model, "-", "--raw", "gray:8x8", "--top", 1, stdin=video)
    assert len(done.stdout) < 300 and lines_of(done)[0]["outputs"][0]["top"][0][0]["index"] == 999


@pytest.mark.parametrize(
    ("declaration", "arrange"), [("N,3,2", lambda w: w), ("1,2,3", np.transpose), ("N,6", np.ravel)]
)
@pytest.mark.parametrize("piped", [False, True])
def test_windows_of_rows(edgeinfer, tmp_path, declaration, arrange, piped):
    readings = np.arange(16.0).reshape(8, 2)
    table = written(tmp_path / "t.csv", "a,b\n" + "".join(f"{a},{b}\n" for a, b in readings))
    with table.open() as rows:
        done = edgeinfer(
            "run",
            echo_model(tmp_path, f"float[{declaration}]"),
            "-" if piped else table,
            "--window",
            3,
            "--hop",
            2,
            "--json",
            stdin=rows,
        )
    assert [line["outputs"][0]["values"] for line in lines_of(done)] == [
        arrange(readings[n : n + 3]).ravel().tolist() for n in (0, 2, 4)
    ]
    assert [line["items"][0]["line"] for line in lines_of(done)] == [4, 6, 8]


def test_windows_that_do_not_fit_are_refused(edgeinfer, tmp_path):
    model, table = echo_model(tmp_path, "float[1,3,2]"), written(tmp_path / "t.csv", "1,2\n3,4\n")
    assert "a window takes 3" in edgeinfer.error("run", model, table, "--window", 3)
    assert "does not fit" in edgeinfer.error("run", model, table, "--window", 2)


def test_a_folders_arrays_name_their_files(edgeinfer, tmp_path):
    (tmp_path / "in").mkdir()
    names = [str(saved(Image.new("L", (1, 1), n), tmp_path / f"in/é{n}.png")) for n in (2, 10)]
    written(tmp_path / "in/é5.png", "damaged")
    edgeinfer("run", echo_model(tmp_path, "uint8[N,1,1,1]"), tmp_path / "in", "-o", tmp_path / "o.npz", status=1)
    arrays = np.load(tmp_path / "o.npz")
    assert arrays["file"].tolist() == names and arrays["y"].ravel().tolist() == [2, 10]
