"""Exports real detectors into a folder, and saves beside each what its own package finds in the folder's p.png.

usage: ask_detectors.py FOLDER   (in an environment with the packages of detectors.txt)
"""

import json
import os
import shutil
import sys
from pathlib import Path

os.environ |= {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": sys.argv[1],
}

import cv2
import nudenet
import numpy as np
import torch
import transformers
import ultralytics
from PIL import Image
from skimage import data

import onnx

THRESHOLD = 0.5
YOLOS = ["yolo11n-pose", "yolo11n-seg", "yolo11n-obb", "yolo26n-pose", "yolo26n-seg"]


def save(name, boxes):
    Path(name, "expected.json").write_text(json.dumps(boxes, default=lambda array: array.tolist()))


def lively(yolo, pixels):
    """Untrained weights give every place the same low score, until the statistics are those of the picture."""
    for module in yolo.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    head = yolo.model.model[-1]
    for branch in [*head.cv3, *getattr(head, "one2one_cv3", [])]:
        branch[-1].weight.data *= 2
        branch[-1].bias.data[:] = -1.6 if head.nc == 1 else -3
    with torch.no_grad():
        yolo.model.train()(pixels)
    return yolo


def ask_ultralytics(name):
    torch.manual_seed(0)
    square = cv2.copyMakeBorder(cv2.imread("p.png"), 32, 32, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    yolo = lively(
        ultralytics.YOLO(f"{name}.yaml"), torch.tensor(square[None, ..., ::-1] / 255).float().permute(0, 3, 1, 2)
    )
    os.mkdir(name)
    model = shutil.move(yolo.export(format="onnx", imgsz=320, simplify=False, opset=17), f"{name}/model.onnx")
    result = ultralytics.YOLO(model, task=yolo.task)("p.png", conf=THRESHOLD, iou=0.45)[0]
    found = result.obb if result.obb is not None else result.boxes
    boxes = [{"index": int(box.cls), "score": float(box.conf)} for box in found]
    for k, box in enumerate(boxes):
        box |= {"corners": found.xyxyxyxy[k]} if result.obb is not None else {"box": found.xyxy[k]}
        if result.keypoints is not None:
            box["keypoints"] = result.keypoints.data[k]
        if result.masks is not None:
            box["area"] = int(result.masks.data[k, 32:-32].sum())
    save(name, boxes)


def ask_nudenet():
    os.mkdir("nudenet")
    shutil.copy(Path(nudenet.__file__).parent / "320n.onnx", "nudenet/model.onnx")
    result = ultralytics.YOLO("nudenet/model.onnx", task="detect")(
        "p.png", conf=THRESHOLD, iou=0.45, imgsz=320, rect=False
    )[0]
    save("nudenet", [{"index": int(box.cls), "score": float(box.conf), "box": box.xyxy[0]} for box in result.boxes])


def ask_detr():
    name = "facebook/detr-resnet-50"
    model = transformers.DetrForObjectDetection.from_pretrained(name, use_pretrained_backbone=False).eval()
    processor = transformers.DetrImageProcessor.from_pretrained(name, size={"shortest_edge": 256, "longest_edge": 512})
    model.config.save_pretrained("detr")
    processor.save_pretrained("detr")
    inputs = dict(processor(Image.open("p.png"), return_tensors="pt"))
    names = {"input_names": list(inputs), "output_names": ["logits", "pred_boxes"]}
    with torch.no_grad():
        torch.onnx.export(model, tuple(inputs.values()), "detr/model.onnx", dynamo=False, opset_version=17, **names)
        (result,) = processor.post_process_object_detection(model(**inputs), THRESHOLD, [(256, 320)])
    rows = zip(
        result["labels"],
        result["scores"],
        result["boxes"].clamp(torch.zeros(4), torch.tensor([320.0, 256] * 2)),
        strict=True,
    )
    save("detr", [{"index": index, "score": score, "box": box} for index, score, box in rows])


def ask_yunet():
    """OpenCV decodes a stand-in that has YuNet's outputs, each from one convolution."""
    random = np.random.default_rng(0)
    roles = [
        (role, width, stride)
        for role, width in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items()
        for stride in (8, 16, 32)
    ]
    lines, weights, declared = [], {}, []
    for role, width, s in roles:
        name, cells = f"{role}_{s}", 256 * 320 // s**2
        kernel = random.normal(0, 0.04 / s if width == 1 else 0.003 / s, (width, 3, s, s))
        weights |= {f"w{name}": np.float32(kernel - kernel.mean()), f"s{name}": np.int64([1, cells, width])}
        weights[f"b{name}"] = np.float32([-3.5 if role == "cls" else 3 if role == "obj" else 0.4] * width)
        lines.append(f"c{name} = Conv<strides=[{s},{s}], kernel_shape=[{s},{s}]>(input, w{name}, b{name})")
        lines.append(f"t{name} = Transpose<perm=[0,2,3,1]>(c{name})  r{name} = Reshape(t{name}, s{name})")
        lines.append(f"{name} = {'Sigmoid' if width == 1 else 'Identity'}(r{name})")
        declared.append(f"float[1,{cells},{width}] {name}")
    text = f"g (float[1,3,256,320] input) => ({', '.join(declared)}) {{ {' '.join(lines)} }}"
    model = onnx.parser.parse_model('<ir_version: 7, opset_import: ["" : 11]>' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    os.mkdir("yunet")
    onnx.save(model, "yunet/model.onnx")
    _, faces = cv2.FaceDetectorYN.create("yunet/model.onnx", "", (320, 256), THRESHOLD, 1.0).detect(cv2.imread("p.png"))
    on_picture = [np.clip(np.r_[f[:2], f[:2] + f[2:4], f[4:14]].reshape(7, 2), 0, [320, 256]) for f in faces]
    rows = zip(faces[:, 14], on_picture, strict=True)
    save("yunet", [{"index": 0, "score": s, "box": p[:2].ravel(), "keypoints": np.c_[p[2:], [s] * 5]} for s, p in rows])


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    torch.set_num_threads(1)
    # At the models' own scale, so that the packages' different resizing filters play no part.
    Image.fromarray(data.astronaut()).resize((320, 320)).crop((0, 0, 320, 256)).save("p.png")
    ask_yunet()
    ask_nudenet()
    for yolo in YOLOS:
        ask_ultralytics(yolo)
    ask_detr()
