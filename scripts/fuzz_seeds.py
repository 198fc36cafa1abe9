"""Writes the files that the fuzzers start from, into a folder per target.

usage: fuzz_seeds.py SEEDS_FOLDER MODELS_FOLDER...

The models come from those folders and from ONNX's test cases. The other files are made here, in each variant that
takes a reader down another path.
"""

import hashlib
import io
import json
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image

import onnx

# Small inputs are quick to run, and each change to one is more likely to matter.
LARGEST = 8192


def with_inputs_as_defaults(path: Path) -> bytes:
    """A test case's model with its data inside, since shapes, axes and indices that fit are hard to find by chance."""
    model = onnx.load(path, load_external_data=False)
    given = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in given]
    for number, value in enumerate(inputs):
        file = path.parent / f"test_data_set_0/input_{number}.pb"
        if value.type.HasField("tensor_type") and file.exists() and file.stat().st_size <= LARGEST // 4:
            tensor = onnx.load_tensor(str(file))
            tensor.name = value.name
            model.graph.initializer.append(tensor)
    if not given:
        model.ir_version = max(model.ir_version, 4)
    return model.SerializeToString()


def models(folders: Iterable[Path]) -> Iterator[bytes]:
    for path in (path for folder in folders for path in folder.rglob("*.onnx")):
        # The expanded cases spell an operator out in others, which have cases of their own.
        if not path.is_file() or path.stat().st_size > LARGEST or "_expanded" in path.parent.name:
            continue
        try:
            yield with_inputs_as_defaults(path)
        except DecodeError:
            yield path.read_bytes()


def written_by(save: Callable[..., None], *arguments: object, **options: object) -> bytes:
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def pictures() -> Iterator[bytes]:
    picture = Image.fromarray(np.arange(17 * 19 * 3).reshape(17, 19, 3).astype(np.uint8))
    exif = Image.Exif()
    exif[0x112] = 6  # The orientation.
    yield exif.tobytes().removeprefix(b"Exif\0\0")
    modes = {"PNG": "1 L LA P RGB RGBA I;16", "BMP": "1 L P RGB RGBA", "PPM": "1 L RGB I;16", "JPEG": "L RGB CMYK"}
    for kind, names in modes.items():
        for mode in names.split():
            converted = picture.convert("L").convert(mode) if mode == "I;16" else picture.convert(mode)
            yield written_by(converted.save, kind)
            yield written_by(converted.save, kind, exif=exif, progressive=True, subsampling=0)
    yield from (b"P1 2 2 0 1 1 0", b"P2\n# note\n2 1 300 7 299", b"P3 1 1 255 1 2 3")
    runs = b"\3\1\0\3\0\1\0\0\0\0\0\2\1\0\2\1\0\1"
    for bits, compression, rest in ((8, 1, runs), (4, 2, runs), (16, 3, bytes(range(60))), (32, 3, bytes(range(90)))):
        header = struct.pack("<IiiHHIIiiII", 40, 6, 2, 1, bits, compression, len(rest), 0, 0, 3, 0)
        masks = struct.pack("<III", 0xF800, 0x7E0, 0x1F)
        yield b"BM" + struct.pack("<III", 66 + len(rest), 0, 66) + header + masks + rest
    yield from (bytes([layout, 4, 4, *range(48)]) for layout in range(4))


def sounds() -> Iterator[bytes]:
    for (tag, bits), extensible in product([(1, 8), (1, 16), (1, 24), (1, 32), (3, 32), (3, 64)], [False, True]):
        form = struct.pack("<HHIIHH", 0xFFFE if extensible else tag, 2, 44100, 11025 * bits, bits // 4, bits)
        form += struct.pack("<HHIH", 22, bits, 3, tag) + bytes(14) if extensible else b""
        chunks = [(b"fmt ", form), (b"LIST", b"INFO"), (b"data", bytes(range(96)))]
        body = b"WAVE" + b"".join(name + struct.pack("<I", len(content)) + content for name, content in chunks)
        yield b"RIFF" + struct.pack("<I", len(body)) + body


def tensors() -> Iterator[bytes]:
    for dtype in ("<f2", ">f4", "<f8", "i1", ">i2", "<u4", "<i8", "?", "<U3", "S2"):
        values: np.ndarray = np.arange(6).reshape(2, 3).astype(dtype)
        yield from (written_by(np.save, array) for array in (values, values.T, values[0, 0], values[:0]))
        yield from (written_by(save, x=values, y=values[0]) for save in (np.savez, np.savez_compressed))
    for code in onnx.helper.get_all_tensor_dtypes():
        items = [b"a", b"b"] if code == onnx.TensorProto.STRING else [1, 2]
        yield onnx.helper.make_tensor("t", code, [1, 2], items).SerializeToString()


def texts() -> Iterator[bytes]:
    recipe = {"version": 1, "normalize": "unit", "mean": [0.5], "std": [1, 2, 3], "bgr": True, "fit": "crop"}
    recipe |= {"crop": [0, 1, 5, 6], "rate": 8000, "window": 9, "hop": 3, "state": ["a=b"], "inputs": ["n=1"]}
    recipe |= {"columns": ["a"], "top": 2, "decode": "ctc", "threshold": 0.5, "iou": 0.5, "labels": ["é", "b"]}
    samples = [
        json.dumps(recipe),
        "a,b,2-3\n1,2.5,-3e2\n4,nan,true\n",
        'sep=;\r\ntitle\r\n\r\n;"a";"b ""c"""\r\n0;1.234,5;7 %\r\n1;"1 000,25";(3)\r\n',
        "1,234\t5\n6'000.5\t−7\n",
        "cat\ndog\n\nbird\n",
        "0: cat\n1 dog\n2,bird\n",
        "n01440764 tench, Tinca tinca\nn01443537 goldfish\n",
        '{"0": ["n01", "cat"], "1": ["n02", "d\\u00f6g"]}',
        '{"id2label": {"0": "cat"}, "dog": 1}',
        "{0: 'cat', 1: \"it's\", 2: '\\xe9'}",
        "author=Ultralytics\ntask=detect\nimgsz=[8, 6]\nnames={0: 'cat'}\nargs={'nms': True}\nend2end=False",
        "Image.BitmapPixelFormat=Bgr8\nImage.ColorSpaceGamma=Linear\nImage.NominalPixelRange=NominalRange_16_235",
    ]
    return (text.encode(encoding) for text, encoding in product(samples, ["utf-8", "utf-8-sig", "utf-16"]))


def main() -> None:
    seeds, *folders = map(Path, sys.argv[1:])
    all_models = list(models(folders))
    data = [*sounds(), *tensors(), *texts()]
    for target, files in {"model": all_models, "graph": all_models, "pictures": list(pictures()), "data": data}.items():
        (seeds / target).mkdir(parents=True, exist_ok=True)
        for content in files:
            (seeds / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main()
