"""Prints, as JSON, what packages from PyPI answer with whichever `onnxruntime` is installed.

usage: ask_clients.py FOLDER CLIENT...

FOLDER holds sign.png, speech.wav and silero_vad.onnx, and takes what is made on the way.
"""

import json
import sys
import wave
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
SENTENCES = ["A small computer runs the model.", "Hello"]


def speech():
    with wave.open(str(FOLDER / "speech.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def from_hub(repository, *patterns):
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(repository, allow_patterns=list(patterns)))


def minilm():
    return from_hub("Xenova/all-MiniLM-L6-v2", "*.json", "vocab.txt", "onnx/model.onnx")


def magika():
    from magika import Magika

    results = Magika().identify_paths([FOLDER / "sign.png", __file__])
    return {"words": [result.output.label for result in results], "numbers": [result.score for result in results]}


def rapidocr():
    import rapidocr

    # Naming the models that it ships keeps it from ever downloading any.
    models = Path(rapidocr.__path__[0]) / "models"
    paths = {
        f"{stage}.model_path": str(next(models.glob(f"*_{stage.lower()}_*.onnx"))) for stage in ("Det", "Cls", "Rec")
    }
    lines = rapidocr.RapidOCR(params=paths)(FOLDER / "sign.png")
    return {"words": lines.txts, "numbers": lines.scores}


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model("minilm", PoolingType.MEAN, True, ModelSource(hf="Xenova/all-MiniLM-L6-v2"), 384)
    model = TextEmbedding("minilm", specific_model_path=str(minilm()))
    return {"numbers": np.ravel(list(model.embed(SENTENCES))).tolist()}


def onnx_asr():
    import onnx_asr

    folder = from_hub("Xenova/whisper-tiny.en", "*.json", "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx")
    return {"words": [onnx_asr.load_model("whisper", folder).recognize(FOLDER / "speech.wav")]}


def onnx_asr_vad():
    import onnx_asr

    samples = speech()[None] / np.float32(32768)
    (segments,) = onnx_asr.load_vad("silero", FOLDER).segment_batch(samples, np.int64([samples.size]), 16000)
    return {"words": [[int(start), int(end)] for start, end in segments]}


def piper():
    from piper import PiperVoice, SynthesisConfig

    model = next(from_hub("rhasspy/piper-voices", "*/en_US-ljspeech-medium.onnx*").rglob("*.onnx"))
    (chunk,) = PiperVoice.load(model).synthesize(SENTENCES[0], SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return {"numbers": chunk.audio_float_array.tolist()}


def openwakeword():
    from openwakeword.model import Model

    np.random.seed(0)
    model, samples = Model(vad_threshold=0), speech()
    scores = [model.predict(samples[start : start + 1280]) for start in range(0, len(samples) - 1280, 1280)]
    features = model.preprocessor.get_features(4).ravel()
    numbers = [*(score for frame in scores for score in frame.values()), *(features / abs(features).max())]
    return {"words": list(scores[0]), "numbers": list(map(float, numbers))}


def silero_vad():
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    model, samples = load_silero_vad(onnx=True), torch.from_numpy(speech() / np.float32(32768))
    return {"words": get_speech_timestamps(samples, model), "numbers": model.audio_forward(samples, 16000)[0].tolist()}


def ultralytics():
    import torch
    from ultralytics import YOLO

    exported = FOLDER / "yolo11n.onnx"
    if not exported.exists():
        # Its trained weights are not on PyPI. Statistics from a real batch keep a random network's scores apart.
        torch.manual_seed(0)
        model = YOLO("yolo11n.yaml")
        for layer in model.model.modules():
            layer.momentum = 1.0
        with torch.no_grad():
            model.model.train()(torch.rand(4, 3, 160, 160))
        Path(model.export(format="onnx", imgsz=160, simplify=False)).rename(exported)
    (result,) = YOLO(exported, task="detect")(FOLDER / "sign.png", imgsz=160, conf=1e-5, max_det=5, verbose=False)
    boxes = result.boxes
    return {"words": boxes.cls.tolist(), "numbers": [*boxes.conf.tolist(), *boxes.xyxyn.ravel().tolist()]}


def optimum():
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(minilm())(SENTENCES, padding=True, return_tensors="pt")
    numbers = []
    for binds in (False, True):
        model = ORTModelForFeatureExtraction.from_pretrained(
            minilm(), file_name="model.onnx", subfolder="onnx", use_io_binding=binds
        )
        numbers += model(**tokens).last_hidden_state.ravel().tolist()
    return {"numbers": numbers}


answers = {name: {"words": [], "numbers": [], **globals()[name]()} for name in sys.argv[2:]}
libraries = Path("/proc/self/maps").read_text()
loaded = [name for name in ("libedgeinfer", "onnxruntime_pybind") if name in libraries]
print("\n" + json.dumps({"answers": answers, "loaded": loaded}))
