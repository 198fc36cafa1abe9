"""edgeinfer train."""

import json
import shutil
import signal
import subprocess
import time
import wave

import numpy as np
import pytest
from PIL import Image

import onnx
from support.onnx_models import judge, operators_in, outputs_of, random_floats, save_model
from support.program import ARM_ONLY_WHEN_FULL, EXAMPLE, Program

SPECIES = ["setosa", "versicolor", "virginica"]


def mlp(path, batch="N", outputs=3, ending="Softmax"):
    text = f"""g (float[{batch},4] x) => (float[{batch},{outputs}] y) {{
        a = Gemm(x, first.weight, first.bias)  h = Relu(a)  s = Gemm(h, last.weight, last.bias)  y = {ending}(s) }}"""
    shapes = {"first.weight": (4, 16), "first.bias": (16,), "last.weight": (16, outputs), "last.bias": (outputs,)}
    model = onnx.load(
        save_model(path, text.replace(".", "_"), weights={n: random_floats(*s) / 3 for n, s in shapes.items()})
    )
    for node in model.graph.node:
        node.input[:] = [name.replace("_", ".") for name in node.input]
    onnx.save(model, path)
    return path


def clusters(count=150):
    labels = np.arange(count) % 3
    return random_floats(count, 4) / 2 + 2 * np.eye(4, dtype=np.float32)[labels], labels


def weights_in(path):
    return {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def reports(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def job(tmp_path):
    """The start of a command line."""
    x, labels = clusters()
    np.savez(tmp_path / "data.npz", x=x, target=labels)
    return ["train", mlp(tmp_path / "model.onnx"), tmp_path / "data.npz", "-o", tmp_path / "out.onnx", "--lr", 0.02]


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
def test_arrays(board, job, tmp_path):
    *epochs, end = reports(Program(board)(*job, "--json", "--batch", 25))
    assert [(line["epoch"], line["steps"]) for line in epochs] == [(k, 5 * k) for k in range(1, 11)]
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 3 and end["accuracy"] == epochs[-1]["validation_accuracy"] > 0.9
    assert np.sum(end["confusion"], 1).tolist() == [10, 10, 10]
    x, labels = clusters(300)
    scores = judge(tmp_path / "out.onnx").run(None, {"x": x})[0]
    assert np.mean(scores.argmax(1) == labels) > 0.9
    np.testing.assert_allclose(outputs_of(Program(board), tmp_path / "out.onnx", {"x": x})[0], scores, atol=1e-5)
    assert not list(tmp_path.glob("*checkpoint*"))


def test_the_seed_decides_and_threads_do_not(edgeinfer, job, tmp_path):
    def result(*flags):
        assert "true \\ answered" in edgeinfer(*job, *flags).stdout
        return (tmp_path / "out.onnx").read_bytes()

    assert result("--threads", 1) == result("--threads", 3) != result("--seed", 1)


@pytest.mark.parametrize(
    ("choice", "changed"),
    [("1", ["last.weight", "last.bias"]), ("first", ["first.weight", "first.bias"]), ("last.bias", ["last.bias"])],
)
def test_choosing_weights(edgeinfer, job, tmp_path, choice, changed):
    edgeinfer(*job, "--train", choice)
    before, after = weights_in(job[1]), weights_in(tmp_path / "out.onnx")
    assert [name for name in before if not np.array_equal(before[name], after[name])] == changed
    listed = reports(edgeinfer("train", job[1], "--list-weights", "--json"))
    assert [line["layer_from_end"] for line in listed] == [2, 2, 1, 1]


@pytest.mark.parametrize("fixed", [1, 5])
def test_a_fixed_batch_size_trains_as_a_free_one(edgeinfer, job, tmp_path, fixed):
    edgeinfer(*job, "--batch", 10, "--epochs", 2)
    free = weights_in(tmp_path / "out.onnx")
    mlp(job[1], batch=fixed)
    edgeinfer(*job, "--batch", 10, "--epochs", 2)
    for name, weight in weights_in(tmp_path / "out.onnx").items():
        np.testing.assert_allclose(weight, free[name], atol=1e-4)


@pytest.mark.parametrize(
    ("outputs", "ending", "target", "loss"),
    [
        (3, "Softmax", lambda x, labels: np.eye(3)[labels], "cross_entropy"),
        (1, "Sigmoid", lambda x, labels: (labels == 0) * 1.0, "bce_with_logits"),
        (2, "Identity", lambda x, labels: x[:, :2] * 2, "mse"),
    ],
)
def test_the_target_chooses_the_loss(edgeinfer, job, outputs, ending, target, loss):
    x, labels = clusters()
    mlp(job[1], outputs=outputs, ending=ending)
    np.savez_compressed(job[2], anything=np.asfortranarray(x, float), target=target(x, labels))
    done = edgeinfer(*job, "--json")
    assert loss in done.stderr and reports(done)[-1]["loss"] < reports(done)[0]["loss"] / 3


@pytest.mark.parametrize("target_first", [False, True])
def test_a_table_with_named_classes(edgeinfer, job, tmp_path, target_first):
    rows = [
        ["a", "b", "c", "d", "species"],
        *([*map(str, x), SPECIES[label]] for x, label in zip(*clusters(), strict=True)),
    ]
    job[2] = tmp_path / "iris.csv"
    job[2].write_text("\r\n".join(",".join(np.roll(row, int(target_first))) for row in rows), encoding="utf-8-sig")
    flags = ["--target", "species"] if target_first else []
    assert reports(edgeinfer(*job, "--json", *flags))[-1]["labels"] == SPECIES
    answers = edgeinfer("run", tmp_path / "out.onnx", job[2], "--top", 1).stdout.splitlines()
    assert sum(row[-1] in answer for row, answer in zip(rows[1:], answers[1::2], strict=True)) > 140


def test_a_table_without_a_header(edgeinfer, job, tmp_path):
    job[2] = tmp_path / "iris.data"
    rows = (f"{','.join(map(str, x))},{SPECIES[label]}\n" for x, label in zip(*clusters(), strict=True))
    job[2].write_text("".join(rows) + "\n")
    end = reports(edgeinfer(*job, "--json", "--validation", 0))[-1]
    assert (end["items"], end["held_back"], end["labels"]) == (150, False, SPECIES) and end["accuracy"] > 0.9


def test_no_reference_kernel_runs_in_a_step_of_the_digit_network(edgeinfer, tmp_path):
    np.savez(tmp_path / "data.npz", x=random_floats(8, 1, 28, 28), target=np.arange(8))
    command = ["train", EXAMPLE.parent / "digits/model.onnx", tmp_path / "data.npz", "-o", tmp_path / "out.onnx"]
    printed = edgeinfer(*command, "--epochs", 1, "--profile", "--json").stdout
    assert "tiles/conv-product" in printed and '"reference"' not in printed


def test_data_beyond_the_memory_limit_streams(edgeinfer, tmp_path):
    text = "g (float[N,8192] x) => (float[N,2] y) { y = MatMul(x, w) }"
    model = save_model(tmp_path / "model.onnx", text, weights={"w": np.zeros((8192, 2), np.float32)})
    labels = np.arange(2000) % 2
    np.savez_compressed(tmp_path / "data.npz", x=np.repeat(np.float32(labels * 2 - 1)[:, None], 8192, 1), target=labels)
    command = [*edgeinfer.command, "train", model, tmp_path / "data.npz", "-o", tmp_path / "out.onnx"]
    limit = ["prlimit", "--data=50000000"]  # The data takes 65 MB.
    done = subprocess.run([*limit, *command, "--epochs=1", "--threads=1", "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert reports(done)[-1]["accuracy"] == 1


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_resuming_gives_the_weights_of_an_unbroken_run(edgeinfer, job, tmp_path, stop):
    # A full pipe holds the run up, so it cannot end before the signal.
    job += ["--epochs", 1000, "--batch", 50, "--json", "--threads", 1]
    edgeinfer(*job)
    unbroken = (tmp_path / "out.onnx").read_bytes()
    (tmp_path / "out.onnx").unlink()
    with subprocess.Popen(
        list(map(str, [*edgeinfer.command, *job])), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        while not (tmp_path / "out.onnx.checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
        message = process.communicate()[1].decode()
    assert stop == signal.SIGKILL or (process.returncode == 1 and "give the same command to go on" in message)
    assert not (tmp_path / "out.onnx").exists()
    assert "another model, other data or other flags" in edgeinfer.error(*job, "--seed", 1, "--resume")
    assert "resuming after step" in edgeinfer(*job).stderr
    assert (tmp_path / "out.onnx").read_bytes() == unbroken


def test_a_loss_that_turns_nan_keeps_the_last_good_state(edgeinfer, job, tmp_path):
    import edgeinfer as package

    mlp(job[1], ending="Identity")
    np.savez(job[2], x=clusters()[0], target=random_floats(150, 3))
    (tmp_path / "out.onnx").write_text("old")
    message = edgeinfer(*job[:-1], 30, "--optimizer", "sgd", status=1).stderr
    assert "Lower the learning rate" in message and "holds the last good state" in message
    assert (tmp_path / "out.onnx").read_text() == "old"
    kept = package.Trainer.resume(tmp_path / "out.onnx.checkpoint").weights()
    assert all(np.isfinite(weight).all() for weight in kept.values())
    assert "training starts anew" in edgeinfer(*job).stderr and (tmp_path / "out.onnx.checkpoint.old").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x, t: {"x": x, "target": np.where(np.arange(150) == 140, 3, t)}, "item 140 has the label 3"),
        (lambda x, t: {"x": np.where(np.arange(150)[:, None] == 7, np.nan, x), "target": t}, "item 7 holds nan"),
        (lambda x, t: {"x": x, "y": t}, "no array 'target'"),
        (lambda x, t: {"x": x, "target": t[1:]}, "'x' has 150 items, but 'target' has 149"),
        (lambda x, t: {"x": x[:, 1:], "target": t}, "input 'x' must be float32 [N,4]"),
        (lambda x, t: {"x": x.astype(np.uint8), "target": t}, "scale it as the model expects"),
        (lambda x, t: {"x": x[:0], "target": t[:0]}, "it has no items"),
    ],
)
def test_bad_arrays_are_named_before_training(edgeinfer, job, change, words):
    np.savez(job[2], **change(*clusters()))
    message = edgeinfer.error(*job)
    assert "data.npz" in message and words in message


def test_a_label_out_of_range_names_its_line(edgeinfer, job, tmp_path):
    job[2] = tmp_path / "data.csv"
    job[2].write_text("a,b,label,c,d\n1,2,0,3,4\n1,2,7,3,4\n")
    assert "data.csv: line 3 has the label 7" in edgeinfer.error(*job)


def test_data_of_another_kind(edgeinfer, job):
    for data, words in ((EXAMPLE / "boot.png", "a subfolder per class"), ("-", "save it as a file")):
        assert words in edgeinfer.error(*job[:2], data, *job[3:])


def test_no_output_replaces_an_input(edgeinfer, job):
    for path in job[1:3]:
        assert "could replace the input" in edgeinfer.error(*job[:4], path)
        assert "could replace the input" in edgeinfer.error(*job, "--checkpoint", path)
    assert "its folder does not exist" in edgeinfer.error(*job[:4], job[1].parent / "missing/out.onnx")


def stripes(kind, seed):
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:28, :28] + random.integers(6)
    pattern = {"across": rows, "down": columns, "slanted": rows + columns}[kind] % 6 < 3
    return Image.fromarray(np.uint8(pattern * 180 + random.integers(70, size=(28, 28))))


@pytest.fixture
def folders(tmp_path):
    for kind in ("across", "down", "slanted"):
        (tmp_path / "classes" / kind).mkdir(parents=True)
        for seed in range(10):
            stripes(kind, seed).save(tmp_path / f"classes/{kind}/{seed}.{'png' if seed % 2 else 'jpg'}")
    (tmp_path / "classes/.ipynb_checkpoints").mkdir()
    (tmp_path / "classes/down/Thumbs.db").write_bytes(bytes(100))
    return ["train", EXAMPLE / "model.onnx", tmp_path / "classes", "-o", tmp_path / "out.onnx"]


@pytest.mark.parametrize("flags", [[], ["--train", "all"]])
def test_folders_of_pictures(edgeinfer, folders, tmp_path, flags):
    assert "slanted" in edgeinfer(*folders, *flags).stdout
    out = tmp_path / "out.onnx"
    onnx.checker.check_model(out, full_check=True)
    assert operators_in(out) == operators_in(folders[1])
    for kind in ("across", "down", "slanted"):
        stripes(kind, 99).save(tmp_path / "new.png")
        output = edgeinfer.json("run", out, tmp_path / "new.png")["outputs"][0]
        assert (output["name"], output["top"][0][0]["label"]) == ("scores", kind)
    before, after = weights_in(folders[1]), weights_in(out)
    assert np.array_equal(before["0.weight"], after["0.weight"]) == (not flags)


def test_bad_folders_are_named_before_training(edgeinfer, folders, tmp_path):
    for name in ("across/cut.jpg", "down/cut.png"):
        (folders[2] / name).write_bytes((folders[2] / "down/0.jpg").read_bytes()[:100])
    message = edgeinfer.error(*folders)
    assert "across/cut.jpg" in message and "down/cut.png" in message
    (folders[2] / "nothing").mkdir()
    assert "the class 'nothing'" in edgeinfer.error(*folders)
    for name in ("nothing", "across", "down"):
        shutil.rmtree(folders[2] / name)
    assert "at least two classes" in edgeinfer.error(*folders)
    assert not (tmp_path / "out.onnx").exists()


def test_folders_of_sounds(edgeinfer, tmp_path):
    text = """g (float[1,1,800] x) => (float[1,5] y) {
        c = Conv<strides=[8]>(x, filters)  a = Abs(c)  p = GlobalAveragePool(a)  f = Flatten(p)  y = MatMul(f, w) }"""
    weights = {"filters": random_floats(8, 1, 16), "w": random_floats(8, 5)}
    model = save_model(tmp_path / "model.onnx", text, weights=weights)

    def record(path, hertz, samples):
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(np.int16(9000 * np.sin(np.arange(samples) * 2 * np.pi * hertz / 8000)).tobytes())

    for name, hertz in (("low", 310), ("high", 2100)):
        for k in range(5):
            record(tmp_path / f"classes/{name}/{k}.wav", hertz + 7 * k, 2500)
    end = reports(edgeinfer("train", model, tmp_path / "classes", "-o", tmp_path / "out.onnx", "--json"))[-1]
    # Each class holds back one recording, with its three whole windows.
    assert end["labels"] == ["high", "low"] and end["confusion"] == [[3, 0], [0, 3]]
    record(tmp_path / "new.wav", 320, 800)
    assert "low" in edgeinfer("run", tmp_path / "out.onnx", tmp_path / "new.wav", "--top", 1).stdout
