"""Pictures, in ordinary use."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from support.ordinary_use import (
    answer,
    assert_prepared_as,
    assert_refused,
    classifier,
    identity,
    picture,
    ramps,
    run,
    values,
    write,
)


def test_a_float_input_needs_to_be_told_its_normalization():
    picture((2, 2))
    identity([1, 3, 2, 2], "uint8")
    assert_array_equal(values("p.png"), 255)
    identity([1, 3, 2, 2])
    assert_allclose(values("p.png", "--normalize", "unit"), 1)
    assert_refused(run("p.png"), "--normalize")


def test_mean_0_and_std_255_make_white_1():
    identity([1, 3, 2, 2])
    picture((2, 2))
    assert_allclose(values("p.png", "--mean", 0, "--std", 255), 1, atol=1e-5)


def test_an_rgba_input_gets_the_real_alpha():
    identity([1, 4, 8, 8])
    pixels = np.random.default_rng(0).integers(1, 256, (8, 8, 4), "u1")
    Image.fromarray(pixels).save("p.png")
    assert_allclose(values("p.png", "--normalize", "raw")[0].transpose(1, 2, 0), pixels, atol=0.01)


def test_a_uint16_input_gets_16_bits():
    identity([1, 1, 8, 8], "uint16")
    depths = np.arange(7900, 7964, dtype="u2").reshape(8, 8)
    Image.fromarray(depths).save("p.png")
    assert_array_equal(values("p.png", "--normalize", "raw")[0, 0], depths)


def test_transparency_is_composited_on_white():
    identity([1, 1, 8, 8])
    drawing = np.zeros((8, 8, 4), "u1")
    drawing[2:6, 4, 3] = 255  # A black stroke on nothing.
    Image.fromarray(drawing).save("p.png")
    assert_allclose(values("p.png", "--normalize", "raw")[0, 0], 255 - drawing[..., 3], atol=0.5)


def test_an_exif_chunk_after_the_pixels_turns_the_picture():
    identity([1, 3, "h", "w"])
    image, exif = ramps(16, 8), Image.Exif()
    exif[0x112] = 6  # Turn clockwise.
    image.save("p.png", exif=exif)
    png = Path("p.png").read_bytes()
    start = png.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(png[start : start + 4], "big")
    write("p.png", png[:start] + png[end:-12] + png[start:end] + png[-12:])
    assert_allclose(values("p.png", "--normalize", "raw")[0].transpose(1, 2, 0), np.rot90(image, -1), atol=0.01)


MEAN, STD = [0.6, 0.5, 0.3], [0.2, 0.25, 0.4]
fixed_or_free = pytest.mark.parametrize(
    "shape", [[1, 3, 24, 24], ["batch_size", "num_channels", "height", "width"]], ids=["fixed", "free"]
)


@fixed_or_free
def test_hugging_face_files_beside_the_model_are_used(shape):
    classifier(shape)
    processor = {"image_processor_type": "BitImageProcessor", "do_resize": True, "size": {"shortest_edge": 32}}
    processor |= {"resample": 3, "do_center_crop": True, "crop_size": {"height": 24, "width": 24}}
    processor |= {"do_rescale": True, "rescale_factor": 1 / 255}
    processor |= {"do_normalize": True, "image_mean": MEAN, "image_std": STD}
    write("preprocessor_config.json", json.dumps(processor))
    write("config.json", json.dumps({"model_type": "bit", "id2label": {"0": "cat", "1": "dog", "2": "bird"}}))
    centre = ramps(128, 64).resize((64, 32), Image.BICUBIC).crop((20, 4, 44, 28))
    pixels, logits = answer("p.png")["outputs"]
    assert_prepared_as(pixels, centre, MEAN, STD)
    assert logits["top"][0][0]["label"] == "dog"


@fixed_or_free
def test_the_config_of_timm_beside_the_model_is_used(shape):
    classifier(shape)
    config = {"input_size": [3, 24, 24], "interpolation": "bicubic", "crop_pct": 0.75, "crop_mode": "center"}
    config |= {"mean": MEAN, "std": STD, "num_classes": 3}
    write("config.json", json.dumps({"architecture": "resnet18", "num_classes": 3, "pretrained_cfg": config}))
    centre = ramps(128, 64).resize((64, 32), Image.BICUBIC).crop((20, 4, 44, 28))
    assert_prepared_as(answer("p.png")["outputs"][0], centre, MEAN, STD)
