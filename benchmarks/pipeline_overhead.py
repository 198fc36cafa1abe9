"""What edgeinfer.Pipeline adds to a 640x480 frame, beyond the inference and the resize. It fails above 1 ms.

usage: pipeline_overhead.py DETECTOR.onnx PHOTO   (with PYTHONPATH=build/host/python)

DETECTOR is an export of Ultralytics. The documented figures are for 320n.onnx, the 320x320 YOLOv8 in the wheel of
nudenet 3.4.2. An inference varies by more than what is measured here, so the network is replaced by its outputs for
the photo. All else is real: reading the frame, preparing it, decoding the boxes, and making the dictionary. The resize
is timed as what a frame costs more than a picture that has the letterbox's size already, apart from copying it.
"""

import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from PIL import Image

import edgeinfer
import onnx

ROUNDS = 1000
SIDE = 320
MOST_MILLISECONDS = 1.0


def least_milliseconds(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """In turns, so that all meet the same state of the machine."""
    least = dict.fromkeys(actions, float("inf"))
    for _ in range(ROUNDS):
        for name, action in actions.items():
            start = time.thread_time()
            action()
            least[name] = min(least[name], 1000 * (time.thread_time() - start))
    return least


def without_network(path: str, picture: Image.Image) -> onnx.ModelProto:
    model = onnx.load(path)
    graph = model.graph
    pixels = np.asarray(picture.resize((SIDE, SIDE)), np.float32).transpose(2, 0, 1)[None] / 255
    results = edgeinfer.InferenceSession(path).run(None, {graph.input[0].name: pixels})
    del graph.node[:], graph.initializer[:], graph.value_info[:]
    for output, result in zip(graph.output, results, strict=True):
        graph.initializer.append(onnx.numpy_helper.from_array(result, output.name))
    return model


def main() -> None:
    detector, photo = sys.argv[1:]
    picture = Image.open(photo).convert("RGB")
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(without_network(detector, picture), file.name)
        pipeline = edgeinfer.Pipeline(file.name, threads=1, input_shape=(1, 3, SIDE, SIDE))
    fitting, frame = (np.array(picture.resize(size)) for size in ((SIDE, SIDE * 3 // 4), (640, 480)))
    four_bytes = np.array(picture.resize((640, 480)).convert("RGBA"))
    times = least_milliseconds(
        {
            "fitting": lambda: pipeline(fitting),
            "RGB": lambda: pipeline(frame),
            "XBGR8888": lambda: pipeline(four_bytes),
            "copy fitting": fitting.copy,
            "copy frame": frame.copy,
        }
    )
    resize = times["RGB"] - times["fitting"] - (times["copy frame"] - times["copy fitting"])
    print(f"{len(pipeline(frame)['boxes'][0])} box(es); the resize takes {resize:.2f} ms")
    for form in ("RGB", "XBGR8888"):
        print(f"{form} frame: {times[form]:.2f} ms in all, {times[form] - resize:.2f} ms beyond the resize")
    if max(times["RGB"], times["XBGR8888"]) - resize > MOST_MILLISECONDS:
        sys.exit(f"that is more than {MOST_MILLISECONDS} ms")


if __name__ == "__main__":
    main()
