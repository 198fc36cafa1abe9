"""`edgeinfer quantize`, judged by ONNX's checker and by ONNX Runtime on data that it has not seen."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

import edgeinfer as package
import onnx
from onnx import numpy_helper
from support.media import written
from support.onnx_models import judge, operators_in, outputs_of, random_floats, save_model
from support.program import EXAMPLE, ONE_PER_TARGET, Program


def noise(model, original, inputs):
    onnx.checker.check_model(model, full_check=True)
    got, wanted = (judge(path).run(None, inputs)[0] for path in (model, original))
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def formats(report):
    return {layer["name"]: layer["format"] for layer in report["layers"]}


def constants(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(model).graph.initializer}


@pytest.fixture
def small(tmp_path):
    return tmp_path / "small.onnx"


@pytest.mark.parametrize("board", ONE_PER_TARGET)
def test_the_result_is_standard_small_and_runs_in_integers(board, network, data, pictures, small):
    edgeinfer, model = Program(board), network()
    report = edgeinfer.json("quantize", model, data, "-o", small, "--goal", 0.8)
    assert set(formats(report).values()) == {"integer"} and (report["held_back_samples"], report["answers"]) == (
        20,
        "scores",
    )
    assert report["bytes_after"] == small.stat().st_size < 0.4 * report["bytes_before"]
    new = {"image": pictures(9, seed=1)}
    assert noise(small, model, new) < 0.03
    np.testing.assert_allclose(outputs_of(edgeinfer, small, new)[0], judge(small).run(None, new)[0], atol=0.02)
    saved, original = onnx.load(small).graph, onnx.load(model).graph
    assert (saved.input, saved.output) == (original.input, original.output)
    steps = [step["op"] for step in edgeinfer.json("inspect", small, "--kernels")["kernels"]]
    assert steps.count("QuantizeLinear") == 1 and not {"Conv", "Gemm", "Relu", "DequantizeLinear"} & set(steps)


def test_the_same_inputs_give_the_same_bytes(edgeinfer, network, data, small):
    saved = []
    for threads in (1, 3):
        assert (
            "most sensitive layers" in edgeinfer("quantize", network(), data, "-o", small, "--threads", threads).stdout
        )
        saved.append(small.read_bytes())
    assert saved[0] == saved[1]


def test_a_sensitive_layer_is_found_and_left_alone(edgeinfer, network, weights, data, pictures, small):
    """One channel lies far from the others, and the next layer takes that offset away again."""
    weights["b2"][0] += 30000
    weights["w3"][:, 0] = 0
    report = edgeinfer.json("quantize", network(), data, "-o", small)
    assert (
        "integer" not in (formats(report)["depthwise"], formats(report)["pointwise"])
        and formats(report)["wide"] == "integer"
    )
    assert max(report["layers"], key=lambda layer: layer["noise_in_integers"])["name"] in ("depthwise", "pointwise")
    assert noise(small, network(), {"image": pictures(9, seed=1)}) < 0.03


def test_unequal_channels_are_equalized(edgeinfer, network, weights, data, pictures, small):
    factors = np.float32([1, 1 / 30] * 8)
    weights["w2"] *= factors[:, None, None, None]
    weights["b2"] *= factors
    weights["w3"] /= factors[:, None, None]
    assert set(formats(edgeinfer.json("quantize", network(), data, "-o", small, "--goal", 0.5)).values()) == {"integer"}
    assert noise(small, network(), {"image": pictures(9, seed=1)}) < 0.03


def test_a_pruned_channel_keeps_its_bias(edgeinfer, network, weights, data, pictures, small):
    weights["w4"][:20] *= np.float32([1e-9, 0] * 10)[:, None, None, None]
    weights["b4"][:20] = 1
    edgeinfer("quantize", network(), data, "-o", small, "--goal", 0.8)
    assert np.abs(constants(small)["b4_quantized"]).max() < 2**30 * 1.01
    assert noise(small, network(), {"image": pictures(9, seed=1)}) < 0.03


def test_the_bias_makes_up_for_the_rounding(edgeinfer, tmp_path, small):
    text = "g (float[N,256] x) => (float[N,8] y) { y = Gemm(x, w, b) }"
    weights = {"w": random_floats(256, 8), "b": np.zeros(8, np.float32)}
    model = save_model(tmp_path / "m.onnx", text, weights=weights)
    np.save(tmp_path / "x.npy", 100 + random_floats(90, 256))
    edgeinfer("quantize", model, tmp_path / "x.npy", "-o", small, "--weights", "int8")
    rounded = constants(small)["w_quantized"] * constants(small)["w_scale"]
    x = 100 + random_floats(50, 256, seed=1)
    uncorrected = np.linalg.norm(x @ (rounded - weights["w"])) / np.linalg.norm(x @ weights["w"])
    assert noise(small, model, {"x": x}) < uncorrected / 20


def test_a_rare_extreme_does_not_set_the_range(edgeinfer, network, pictures, tmp_path, small):
    samples = np.tile(pictures(30), (10, 1, 1, 1))
    samples[1, 0, 0, 0] = 40
    np.save(tmp_path / "x.npy", samples)
    edgeinfer("quantize", network(), tmp_path / "x.npy", "-o", small, "--goal", 0.5)
    assert constants(small)["image_scale"] * 255 < 0.97 * np.ptp(samples)


def test_an_island_that_would_be_slower_stays_in_float(edgeinfer, tmp_path, small):
    text = "g (float[1,8,128,128] x) => (float[1,8,128,128] y) { [lone] y = Conv<group = 8>(x, w) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"w": random_floats(8, 1, 1, 1)})
    np.save(tmp_path / "x.npy", random_floats(8, 8, 128, 128))
    assert formats(edgeinfer.json("quantize", model, tmp_path / "x.npy", "-o", small)) == {"lone": "int8 weights"}
    assert "QuantizeLinear" not in operators_in(small)


def test_what_cannot_be_done_saves_nothing_and_says_why(edgeinfer, network, data, pictures, small, tmp_path):
    model = network()
    np.save(tmp_path / "few.npy", pictures(3))
    np.save(tmp_path / "wrong.npy", random_floats(20, 3, 8, 8))
    written(small, "old")
    for arguments, status, cause in (
        ([data, "--goal", 0.99999], 1, "The closest has"),
        ([tmp_path / "few.npy"], 1, "there are 3 sample(s)"),
        ([tmp_path / "wrong.npy"], 1, "wrong.npy"),
        (["--goal", 0.9], 2, "--goal needs DATA"),
    ):
        assert cause in edgeinfer.error("quantize", model, *arguments, "-o", small, status=status)
    assert small.read_text() == "old" and not list(tmp_path.glob("edgeinfer-*"))
    assert "would replace the original" in edgeinfer.error("quantize", model, "-o", model)
    assert "replace the input" in edgeinfer.error("quantize", model, data, "-o", data)
    edgeinfer("quantize", model, data, "-o", small, "--goal", 0.8)
    assert "quantized already" in edgeinfer.error("quantize", small, "-o", tmp_path / "again.onnx")


def test_a_folder_of_pictures_and_the_recipe_go_on(edgeinfer, tmp_path, small):
    boot = Image.open(EXAMPLE / "boot.png")
    (tmp_path / "photos").mkdir()
    for angle in range(-12, 12):
        boot.rotate(angle).save(tmp_path / f"photos/{angle}.png")
    edgeinfer("quantize", EXAMPLE, tmp_path / "photos", "-o", small, "--top", 1)
    assert edgeinfer("run", small, EXAMPLE / "boot.png").stdout.endswith("ankle boot\n")
    written(tmp_path / "photos/broken.png", "x")
    assert "broken.png" in edgeinfer.error("quantize", EXAMPLE, tmp_path / "photos", "-o", small)


def test_a_model_with_state_is_calibrated_on_its_real_state(edgeinfer, tmp_path, small):
    text = """g (float[1,64] x, float[1,64] h) => (float[1,64] y, float[1,64] next) {
        memory = MatMul(h, w)  sum = Add(x, memory)  next = Tanh(sum)  y = MatMul(next, v) }"""
    model = save_model(
        tmp_path / "m.onnx", text, weights={"w": random_floats(64, 64) / 10, "v": random_floats(64, 64, seed=1)}
    )
    np.savetxt(tmp_path / "t.csv", random_floats(60, 64), delimiter=",")
    edgeinfer("quantize", model, f"x={tmp_path / 't.csv'}", "--state", "next=h", "-o", small)
    assert noise(small, model, {"x": random_floats(1, 64), "h": np.tanh(random_floats(1, 64, seed=1))}) < 0.03


def test_python_takes_arrays_and_gives_the_commands_bytes(edgeinfer, network, data, pictures, small, tmp_path):
    report = edgeinfer.json("quantize", network(), data, "-o", small)
    for samples in (data, pictures(60), {"image": pictures(60)}, (row[None] for row in pictures(60))):
        mine = package.quantize(network(), samples, output=tmp_path / "mine.onnx")
        assert mine["layers"] == report["layers"] and (tmp_path / "mine.onnx").read_bytes() == small.read_bytes()
    with pytest.raises(package.Mismatch):
        package.quantize(network(), data, output=small, goal=1)
    with pytest.raises(package.InvalidArgument, match="needs data"):
        package.quantize(network(), output=small, goal=0.9)


@pytest.fixture
def variations(shared, tmp_path):
    """Of the published photos."""
    (tmp_path / "photos").mkdir()
    for name in ("astronaut", "chelsea", "coffee"):
        photo = Image.open(shared / f"models/media/{name}.png").convert("RGB")
        for border in range(0, 60, 12):
            ImageOps.mirror(ImageOps.crop(photo, border)).save(tmp_path / f"photos/{name}{border}.jpg")
    return tmp_path / "photos"


def test_ultraface_keeps_its_face(edgeinfer, shared, variations, small):
    flags = ["--mean", 127, "--std", 128, "--decode", "boxes", "-o", small]
    report = edgeinfer.json("quantize", shared / "models/ultraface_rfb320", variations, *flags)
    assert report["answers"] == "boxes" and list(formats(report).values()).count("integer") > 30
    (face,) = edgeinfer.json("run", small, shared / "models/media/astronaut.png")["boxes"][0]
    assert face["score"] > 0.99 and face["box"] == pytest.approx([180, 61, 268, 174], abs=4)
    for path in variations.glob("[ac][sh]*"):
        shutil.copy(variations / "coffee0.jpg", path)
    assert "finds no box" in edgeinfer.error("quantize", shared / "models/ultraface_rfb320", variations, *flags)


@pytest.mark.full
def test_a_mask_keeps_its_overlap(edgeinfer, shared, variations, small):
    flags = ["--normalize", "unit", "--decode", "mask", "-o", small, "--json"]
    assert (
        json.loads(edgeinfer("quantize", shared / "models/prisma_portrait", variations, *flags).stdout)["answers"]
        == "mask"
    )
    parts = edgeinfer.json("run", small, shared / "models/media/astronaut.png")["masks"][0]
    assert (parts[0]["label"], parts[0]["share"]) == ("foreground", pytest.approx(0.522, abs=0.02))
