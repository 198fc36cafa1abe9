"""`edgeinfer quantize` beside ONNX Runtime's quantizer, judged on photos that neither has seen.

usage: quantizers.py CALIBRATION_PHOTOS NEW_PHOTOS CLASSIFIER_FOLDER...   (after scripts/build.sh host)

Each classifier's folder holds model.onnx and timm's config.json. It needs GNU time, and the packages of
tests/requirements.txt. ONNX Runtime runs every model, and its quantizer has its defaults, but for a scale per channel.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import quantization
from PIL import Image

import onnx

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("EDGEINFER_PROGRAM", str(ROOT / "build/host/edgeinfer"))


def prepared(photos: Path, folder: Path) -> list[np.ndarray]:
    config = json.loads((folder / "config.json").read_text())["pretrained_cfg"]
    side = config["input_size"][-1]
    arrays = []
    for path in sorted(photos.iterdir()):
        photo = Image.open(path).convert("RGB")
        kept = min(photo.size) * config["crop_pct"]
        left, top = (photo.width - kept) / 2, (photo.height - kept) / 2
        pixels = np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC, (left, top, left + kept, top + kept)))
        arrays.append(((pixels / 255 - config["mean"]) / config["std"]).transpose(2, 0, 1)[None].astype(np.float32))
    return arrays


def centred_scores(model: Path, arrays: list[np.ndarray]) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    scores = np.concatenate([session.run(None, {session.get_inputs()[0].name: array})[0] for array in arrays])
    return scores - scores.mean(1, keepdims=True)


def with_edgeinfer(folder: Path, photos: Path, output: Path) -> str:
    # A child of this process would start out with its peak.
    command = [
        "/usr/bin/time",
        "-f",
        "%M",
        PROGRAM,
        "quantize",
        str(folder),
        str(photos),
        f"--output={output}",
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    layers = [layer["format"] for layer in json.loads(done.stdout)["layers"]]
    counts = " / ".join(str(layers.count(kind)) for kind in ("integer", "int8 weights", "float"))
    return f"{counts} | {int(done.stderr.split()[-1]) * 1024 / 1e6:.0f}"


def with_onnxruntime(folder: Path, photos: Path, output: Path) -> str:
    name = onnx.load(folder / "model.onnx").graph.input[0].name
    feeds = iter({name: array} for array in prepared(photos, folder))

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    quantization.quantize_static(folder / "model.onnx", output, Reader(), per_channel=True)
    return " | "


def main() -> None:
    onnxruntime.set_default_logger_severity(3)
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    calibration, new, *folders = map(Path, sys.argv[1:])
    print("| Model | Quantizer | Same top answer | Noise | Size | Layers: integer / weights only / float | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for folder in folders:
        arrays = prepared(new, folder)
        wanted = centred_scores(folder / "model.onnx", arrays)
        for name, quantize in (("edgeinfer", with_edgeinfer), ("ONNX Runtime", with_onnxruntime)):
            with tempfile.TemporaryDirectory() as work:
                output = Path(work, "model.onnx")
                details = quantize(folder, calibration, output)
                got = centred_scores(output, arrays)
                size = output.stat().st_size / (folder / "model.onnx").stat().st_size
            same = (got.argmax(1) == wanted.argmax(1)).mean()
            noise = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
            print(f"| {folder.name} | {name} | {same:.0%} | {noise:.3f} | {size:.2f} | {details} |", flush=True)


if __name__ == "__main__":
    main()
