"""Downloads and exports the models of measure.py and of the voice example. It writes about 1.6 GB.

usage: export_models.py OUT
Needs a CPU build of torch, and onnx==1.21.0 onnxruntime==1.24.2 transformers==4.57.6 optimum-onnx==0.1.0
onnxruntime-genai==0.11.4 onnx-ir.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model
from optimum.exporters.onnx import main_export

import onnx

TEXT_FILES = ["*.json", "*.txt", "*.jinja"]
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def make_language_model(folder: Path) -> None:
    checkpoint = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=[*TEXT_FILES, "model.safetensors"]
    )
    plain = folder / "float"
    main_export(checkpoint, plain, task="text-generation-with-past", no_post_process=True, do_validation=False)
    for form in ("int8", "q4"):
        shutil.copytree(plain, folder / form, ignore=shutil.ignore_patterns("*.onnx*"))
    quantize_dynamic(plain / "model.onnx", folder / "int8/model.onnx", weight_type=QuantType.QInt8)
    quantizer = MatMulNBitsQuantizer(
        onnx.load(plain / "model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "q4/model.onnx")
    flags = ["-i", checkpoint, "-o", folder / "genai_int4", "-p", "int4", "-e", "cpu", "-c", folder / "cache"]
    subprocess.run([sys.executable, "-m", "onnxruntime_genai.models.builder", *flags], check=True)


def main(out: Path) -> None:
    encoder = ["onnx/model.onnx", "onnx/model_quantized.onnx"]
    snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=[*TEXT_FILES, *encoder], local_dir=out / "minilm")
    fused = out / "minilm/onnx/fused.onnx"
    optimize_model(str(fused.with_name("model.onnx")), "bert", 12, 384, opt_level=0).save_model_to_file(str(fused))
    quantize_dynamic(fused, fused.with_name("fused_int8.onnx"), extra_options={"DefaultTensorType": 1})
    parts = [
        f"onnx/{part}{form}.onnx" for part in ("encoder_model", "decoder_model_merged") for form in ("", "_quantized")
    ]
    snapshot_download("Xenova/whisper-tiny.en", allow_patterns=[*TEXT_FILES, *parts], local_dir=out / "whisper")
    (out / "piper").mkdir()
    for suffix in ("", ".json"):
        shutil.copy(hf_hub_download("rhasspy/piper-voices", VOICE + suffix), out / f"piper/voice.onnx{suffix}")
    make_language_model(out / "smollm2")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
