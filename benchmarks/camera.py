"""What a camera's frame costs besides the inference, and how old an answer is with --latest.

usage: camera.py DETECTOR.onnx PHOTO   (after scripts/build.sh host)

The stream is 640x480 MJPEG, made from the photo with a sensor's noise. The documented figures are for 320n.onnx, the
320x320 YOLOv8 in the wheel of nudenet 3.4.2.
"""

import io
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("EDGEINFER_PROGRAM", str(ROOT / "build/host/edgeinfer"))
FRAMES = 300
ROUNDS = 5
MOST_SHARE = 0.15


def camera_frames(photo: str) -> list[bytes]:
    scene = np.asarray(Image.open(photo).convert("RGB").resize((640, 480)))
    frames = []
    for seed in range(30):
        file = io.BytesIO()
        noisy = np.clip(scene + np.random.default_rng(seed).normal(0, 3, scene.shape), 0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(file, "JPEG", quality=80, subsampling="4:2:2")
        frames.append(file.getvalue())
    return frames


def processor_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([PROGRAM, *arguments, "--threads=1"], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def share_outside_inference(model: str, frames: list[bytes]) -> float:
    """Both commands load the model and read one frame, so their difference is the work on the other frames."""
    with tempfile.NamedTemporaryFile(suffix=".mjpeg") as video:
        video.write(b"".join(frames[n % len(frames)] for n in range(FRAMES)))
        video.flush()
        commands = [("run", "--json"), ("bench", "--warmup=0", f"--runs={FRAMES}"), ("bench", "--warmup=0", "--runs=1")]
        rounds = [
            [processor_seconds(name, model, video.name, *flags) for name, *flags in commands] for _ in range(ROUNDS)
        ]
    whole, inference, start = map(min, zip(*rounds, strict=True))
    frame_ms, model_ms = (1000 * (seconds - start) / (FRAMES - 1) for seconds in (whole, inference))
    print(f"A frame takes {frame_ms:.2f} ms, of which the inference takes {model_ms:.2f}.")
    return (whole - inference) / (whole - start)


def send(pipe: IO[bytes], frames: list[bytes], interval: float, sent_at: list[float]) -> None:
    start = time.monotonic()
    with pipe:
        for n in range(FRAMES):
            time.sleep(max(0, start + n * interval - time.monotonic()))
            sent_at.append(time.monotonic())
            pipe.write(frames[n % len(frames)])
            pipe.flush()


def ages_in_inferences(model: str, frames: list[bytes]) -> list[float]:
    """From sending a frame to reading its answer, with a camera that is three times as fast as the model."""
    timing = subprocess.run([PROGRAM, "bench", model, "--json", "--threads=1"], capture_output=True, check=True).stdout
    interval = json.loads(timing)["median_ms"] / 3000
    command = [PROGRAM, "run", model, "-", "--latest", "--threads=1"]
    sent_at: list[float] = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdin and process.stdout and process.stderr
        threading.Thread(target=send, args=(process.stdin, frames, interval, sent_at)).start()
        ages = [time.monotonic() - sent_at[json.loads(line)["items"][0]["frame"]] for line in process.stdout]
        each = re.findall(r"in ([\d.]+) ms each", process.stderr.read().decode())[0]
    return [1000 * age / float(each) for age in ages[2:]]  # The first two waited for the model to load.


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    model, frames = sys.argv[1], camera_frames(sys.argv[2])
    share = share_outside_inference(model, frames)
    print(f"All but the inference takes {share:.1%} of a frame's processor time; the limit is {MOST_SHARE:.0%}.")
    ages = ages_in_inferences(model, frames)
    print(f"With --latest an answer is {statistics.median(ages):.2f} inferences old, and at most {max(ages):.2f}.")
    return 0 if share < MOST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
