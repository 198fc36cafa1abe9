"""Pillow judges how pictures are read and resized."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from support.media import echo_model, echoed, photo, saved, written
from support.program import ONE_PER_TARGET, Program

AS_IT_IS = "uint8[1,H,W,3]"


def assert_read_as_pillow_does(edgeinfer, path, levels=0):
    want = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    np.testing.assert_allclose(echoed(edgeinfer, AS_IT_IS, path)[0].astype(int), want, atol=levels)


@pytest.mark.parametrize(
    ("kind", "modes"),
    [("PNG", ["1", "L", "LA", "P", "RGBA"]), ("BMP", ["1", "L", "P", "RGB", "RGBA"]), ("PPM", ["1", "L", "RGB"])],
)
def test_lossless_files_are_known_by_their_content(edgeinfer, tmp_path, kind, modes):
    for mode in modes:
        assert_read_as_pillow_does(edgeinfer, saved(photo(13, 7).convert(mode), tmp_path / "wrong.jpg", format=kind))


@pytest.mark.parametrize("board", ONE_PER_TARGET)
def test_jpeg_of_every_kind(tmp_path, board):
    kinds = [("RGB", {}), ("RGB", {"progressive": True, "subsampling": 0}), ("L", {}), ("CMYK", {})]
    for mode, options in kinds:
        picture = photo(37, 21).convert(mode)
        if mode == "CMYK":
            picture = Image.merge(mode, [*picture.split()[:3], photo(37, 21).getchannel(1)])
        assert_read_as_pillow_does(Program(board), saved(picture, tmp_path / "p.jpg", **options), levels=1)


@pytest.mark.parametrize("name", ["p.jpg", "p.png"])
def test_exif_turns_a_picture_upright(edgeinfer, tmp_path, name):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        exif.endian = "<>"[orientation % 2]
        assert_read_as_pillow_does(edgeinfer, saved(photo(24, 16), tmp_path / name, exif=exif), levels=1)


def test_sixteen_bits_become_eight(edgeinfer, tmp_path):
    grey = np.asarray(photo(9, 5).convert("L"))
    for name in ("p.png", "p.pgm"):
        path = saved(Image.fromarray(grey.astype(np.uint16) * 257), tmp_path / name)
        np.testing.assert_array_equal(echoed(edgeinfer, "uint8[5,9]", path), grey)


def bmp(width, height, bits, compression, between, data):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression) + between
    return b"BM" + struct.pack("<I4xI", 14 + len(header) + len(data), 14 + len(header)) + header + data


def test_rarer_forms_of_bmp_and_pnm(edgeinfer, tmp_path):
    palette = bytes([0, 0, 0, 0, 255, 0, 0, 0, 0, 255, 0, 0, 9, 8, 7, 0])
    masks = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    for content in (
        bmp(4, 2, 8, 1, palette, bytes([4, 1, 0, 0, 0, 3, 1, 2, 3, 0, 1, 2, 0, 1])),
        bmp(4, 2, 4, 2, palette, bytes([4, 0x12, 0, 0, 0, 4, 0x32, 0x10, 0, 1])),
        bmp(2, -2, 16, 3, masks, struct.pack("<4H", 0xF800, 0x7E0, 0x1F, 0xFFFF)),
        b"P1\n# a comment\n3 2\n101\n0 1 0\n",
        b"P2 2 2 15\n0 5\n10 15",
        b"P3\n2 2\n255\n1 2 3 4 5 6\n7 8 9 10 11 12\n",
    ):
        assert_read_as_pillow_does(edgeinfer, written(tmp_path / "picture", content))


def test_a_camera_photo_is_decoded_at_reduced_scale(edgeinfer, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 8
    path = saved(photo(1499, 2001), tmp_path / "p.jpg", quality=95, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(path))
    want = np.asarray(upright.crop((251, 0, 1750, 1499)).resize((64, 64), Image.BILINEAR))
    # The whole picture would take 9 MB.
    flags = ["--fit", "crop", "--max-memory", "2M"]
    np.testing.assert_allclose(echoed(edgeinfer, "uint8[64,64,3]", path, *flags).astype(int), want, atol=2)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_pictures_are_resized_as_pillow_does(edgeinfer, tmp_path, mode):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (45, 31, 3), np.uint8)).convert(mode)
    picture.save(tmp_path / "p.png")
    want = np.asarray(picture.convert("RGB").resize((40, 16), Image.BILINEAR))
    edgeinfer("run", echo_model(tmp_path, "uint8[1,16,40,3]"), tmp_path / "p.png", "-o", tmp_path / "y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy")[0].astype(int), want, atol=1)

    flags = ["--bgr", "--normalize", "signed", "-o", tmp_path / "y.npy"]
    done = edgeinfer("run", echo_model(tmp_path, "float[N,3,16,40]"), tmp_path / "p.png", *flags)
    assert "31x45 stretched to 40x16, BGR" in done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "y.npy")[0], want.transpose(2, 0, 1)[::-1] / 127.5 - 1, atol=0.008)


def test_pictures_are_cropped_or_letterboxed(edgeinfer, tmp_path):
    Image.fromarray(np.uint8([[10, 20, 20, 30]] * 2)).save(tmp_path / "p.png")
    for fit, shape, want in (
        ("crop", "2,2", [20] * 4),
        ("letterbox", "4,4", [114] * 4 + [10, 20, 20, 30] * 2 + [114] * 4),
    ):
        result = edgeinfer.json("run", echo_model(tmp_path, f"uint8[{shape}]"), tmp_path / "p.png", "--fit", fit)
        assert result["outputs"][0]["values"] == want


def test_one_free_side_keeps_the_proportions_of_the_crop(edgeinfer, tmp_path):
    path = saved(photo(90, 60), tmp_path / "p.png")
    want = np.asarray(photo(90, 60).crop((10, 20, 70, 40)).resize((24, 8), Image.BILINEAR))
    got = echoed(edgeinfer, "uint8[N,8,W,3]", path, "--crop", "10,20,70,40")
    np.testing.assert_allclose(got[0].astype(int), want, atol=1)
    message = edgeinfer.error("run", tmp_path / "echo.onnx", path, "--crop", "0,0,91,60")
    assert "is not a part of its 90x60 pixels" in message


def test_layout_and_type_come_from_the_model(edgeinfer, tmp_path):
    path = saved(photo(6, 5), tmp_path / "p.png")
    unit = ["--normalize", "unit"]
    rgb, grey = np.asarray(photo(6, 5)), np.asarray(photo(6, 5).convert("L"))
    np.testing.assert_array_equal(echoed(edgeinfer, "int8[1,5,6,3]", path)[0], rgb.astype(int) - 128)
    np.testing.assert_array_equal(echoed(edgeinfer, "uint8[1,5,6,4]", path)[0], photo(6, 5).convert("RGBA"))
    np.testing.assert_array_equal(echoed(edgeinfer, "uint8[N,5,6]", path), [grey])
    np.testing.assert_array_equal(echoed(edgeinfer, "float16[1,1,5,6]", path, *unit), np.float16([[grey / 255]]))
    np.testing.assert_array_equal(echoed(edgeinfer, "double[3,5,6]", path, *unit), rgb.transpose(2, 0, 1) / 255)
    message = edgeinfer.error("run", echo_model(tmp_path, "uint8[5,6,3]"), path, "--normalize", "imagenet")
    assert "uint8 cannot hold pixels that are normalized in this way" in message
    assert "not the shape of a picture" in edgeinfer.error("run", echo_model(tmp_path, "float[1,30]"), path)


def test_broken_and_huge_pictures_are_refused(edgeinfer, tmp_path):
    def half_of(name, **options):
        content = saved(photo(64, 64), tmp_path / name, **options).read_bytes()
        return content[: len(content) * 3 // 4]

    png = bytearray(saved(photo(4, 4), tmp_path / "p.png").read_bytes())
    png[16:24] = struct.pack(">II", 20000, 20000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(saved(photo(4, 4), tmp_path / "p.jpg").read_bytes())
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = struct.pack(">HH", 20000, 20000)
    limit = "20000x20000 pixels are over the limit of 256 million"
    for content, cause in (
        (half_of("p.jpg"), "damaged or unsupported JPEG"),
        (half_of("p.jpg", progressive=True), "damaged or unsupported JPEG"),
        (half_of("p.bmp"), "truncated"),
        (half_of("p.ppm"), "truncated"),
        (half_of("p.gif"), "a GIF picture, which edgeinfer does not read"),
        (bytes(png), limit),
        (bytes(jpeg), limit),
        (bmp(20000, 20000, 24, 0, b"", b""), limit),
        (b"P6 20000 20000 255 ", limit),
    ):
        message = edgeinfer.error("run", echo_model(tmp_path, AS_IT_IS), written(tmp_path / "bad", content))
        assert "bad: " in message and cause in message


def test_webp(edgeinfer, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for options in ({}, {"lossless": True}, {"exif": exif}):
        assert_read_as_pillow_does(edgeinfer, saved(photo(37, 21), tmp_path / "p.webp", **options))
    cut = written(tmp_path / "cut", (tmp_path / "p.webp").read_bytes()[:100])
    assert "damaged WebP" in edgeinfer.error("run", tmp_path / "echo.onnx", cut)
    saved(photo(4, 4), tmp_path / "p.webp", save_all=True, append_images=[Image.new("RGB", (4, 4))])
    assert "animated" in edgeinfer.error("run", tmp_path / "echo.onnx", tmp_path / "p.webp")


@pytest.mark.parametrize(("name", "mode"), [("p.png", "RGBA"), ("p.png", "LA"), ("p.png", "P"), ("p.webp", "RGBA")])
def test_alpha_is_kept_for_four_channels_and_otherwise_shown_on_white(edgeinfer, tmp_path, name, mode):
    picture = Image.fromarray(np.random.default_rng(0).integers(1, 256, (5, 6, 4), np.uint8)).convert(mode)
    rgba = Image.open(path := saved(picture, tmp_path / name, lossless=True)).convert("RGBA")
    np.testing.assert_array_equal(echoed(edgeinfer, "uint8[5,6,4]", path), rgba)
    want = Image.alpha_composite(Image.new("RGBA", rgba.size, "white"), rgba).convert("RGB")
    np.testing.assert_allclose(np.int32(echoed(edgeinfer, "uint8[5,6,3]", path)), want, atol=1)


@pytest.mark.parametrize("name", ["p.png", "p.pgm"])
def test_sixteen_bits_are_kept_and_resized(edgeinfer, tmp_path, name):
    depths = Image.fromarray(np.random.default_rng(0).integers(0, 65536, (12, 14), np.uint16))
    path = saved(depths, tmp_path / name)
    want = np.asarray(depths.convert("F").resize((5, 7), Image.BILINEAR))
    np.testing.assert_allclose(echoed(edgeinfer, "uint16[7,5]", path), want, atol=1)
    got = echoed(edgeinfer, "float[12,14]", path, "--normalize", "unit")
    np.testing.assert_allclose(got, np.asarray(depths) / 65535, atol=1e-6)
