"""Models that show what they were given, or give what a test chooses, and files to feed them."""

import io
import struct

import numpy as np
from PIL import Image

import onnx
from support.onnx_models import save_model


def echo_model(folder, declaration):
    return save_model(folder / "echo.onnx", f"g ({declaration} x) => ({declaration} y) {{ y = Identity(x) }}")


def echoed(edgeinfer, declaration, file, *flags):
    """The tensor that a file becomes, for an input of this type and shape."""
    edgeinfer("run", echo_model(file.parent, declaration), file, "-o", file.parent / "echo.npy", *flags)
    return np.load(file.parent / "echo.npy")


def fixed_model(folder, outputs, picture="1,3,64,64", metadata=None):
    """Takes a picture, and always gives these outputs."""
    arrays = {name: np.asarray(value) for name, value in outputs.items()}
    arrays = {name: array.astype(np.float32) if array.dtype == float else array for name, array in arrays.items()}
    types = {np.dtype(np.float32): "float", np.dtype(np.int64): "int64"}
    declared = ", ".join(f"{types[a.dtype]}[{','.join(map(str, a.shape))}] {name}" for name, a in arrays.items())
    nodes = " ".join(f"{name} = Identity({name}_value)" for name in arrays)
    weights = {f"{name}_value": array for name, array in arrays.items()}
    path = save_model(folder / "fixed.onnx", f"g (float[{picture}] x) => ({declared}) {{ {nodes} }}", weights=weights)
    return with_metadata(path, metadata or {"Image.NominalPixelRange": "Normalized_0_1"})


def with_metadata(path, metadata):
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def photo(width, height):
    """Smooth, and different under every turn and mirroring."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return Image.fromarray(np.uint8(255 * np.stack([x, y, 0.5 + 0.4 * np.sin(5 * x + 3 * y)], axis=-1)))


def jpeg(grey, **options):
    file = io.BytesIO()
    Image.new("RGB", (48, 32), (grey,) * 3).save(file, options.pop("format", "JPEG"), **options)
    return file.getvalue()


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


def wav_bytes(samples, rate=16000, bits=16, floats=False, extensible=False, length=None):
    """`samples` are [frames] or [frames, channels], from -1 to 1."""
    samples = np.asarray(samples, float).reshape(len(samples), -1)
    if floats:
        data = samples.astype(f"<f{bits // 8}").tobytes()
    else:
        levels = np.round(samples * 2 ** (bits - 1)).astype("<i8") + (128 if bits == 8 else 0)
        data = levels.reshape(-1, 1).view(np.uint8)[:, : bits // 8].tobytes()
    encoding, channels = 3 if floats else 1, samples.shape[1]
    frame = channels * bits // 8
    fmt = struct.pack("<HHIIHH", 0xFFFE if extensible else encoding, channels, rate, rate * frame, frame, bits)
    if extensible:
        fmt += struct.pack("<HHIH", 22, bits, 0, encoding) + bytes.fromhex("000000001000800000aa00389b71")
    body = b"WAVEfmt " + struct.pack("<I", len(fmt)) + fmt + b"LIST\3\0\0\0odd\0"
    body += b"data" + struct.pack("<I", length or len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
