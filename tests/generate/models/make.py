"""Exports the tiny random models in this folder with the real exporters.

usage: python make.py [OUT [NAME...]]
Needs a CPU build of torch, and transformers==4.57.6 optimum-onnx==0.1.0 onnxruntime-genai==0.11.4 onnx-ir.
"""

import importlib.util
import json
import sys
import tempfile
from pathlib import Path

import torch
import transformers as hf
from optimum.exporters.onnx import main_export

import onnx

SIZES = {"vocab_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 32}
SIZES |= {"max_position_embeddings": 320, "initializer_range": 0.3, "eos_token_id": 2, "pad_token_id": 0}
GATED = SIZES | {"intermediate_size": 32, "num_key_value_heads": 2, "tie_word_embeddings": True}
WHISPER = {"vocab_size": 64, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.3}
WHISPER |= {
    f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in [("attention_heads", 2), ("ffn_dim", 16)]
}
WHISPER |= {f"{name}_token_id": 1 for name in ("pad", "bos", "eos", "decoder_start")}
CONFIGS = {
    "llama": hf.LlamaConfig(**GATED),
    "gemma2": hf.Gemma2Config(**GATED, head_dim=8, sliding_window=20, query_pre_attn_scalar=8),
    "gpt2": hf.GPT2Config(**SIZES, n_inner=32),
    "opt": hf.OPTConfig(**SIZES, ffn_dim=32, word_embed_proj_dim=32, init_std=0.3),
    "whisper_merged": hf.WhisperConfig(
        **WHISPER, max_target_positions=64, suppress_tokens=None, begin_suppress_tokens=None
    ),
    "genai_llama": hf.LlamaConfig(**GATED | {"num_attention_heads": 2, "num_key_value_heads": 1}),
}


def shorten_names(graph, names):
    """The exporters' names would be most of each file."""
    kept = {value.name for value in [*graph.input, *graph.output]}
    for name in [
        *(tensor.name for tensor in graph.initializer),
        *(name for node in graph.node for name in node.output),
    ]:
        if name and name not in kept:
            names.setdefault(name, f"v{len(names)}")
    for tensor in graph.initializer:
        tensor.name = names.get(tensor.name, tensor.name)
    for node in graph.node:
        node.ClearField("name")
        node.ClearField("metadata_props")
        for values in (node.input, node.output):
            values[:] = [names.get(name, name) for name in values]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                shorten_names(attribute.g, names)
    graph.ClearField("value_info")


def build_with_genai(checkpoint, folder):
    sys.path.insert(0, str(Path(importlib.util.find_spec("onnxruntime_genai").origin).parent / "models"))
    import builder

    builder.Model.save_processing = lambda *_: None  # There is no tokenizer.
    builder.create_model(None, str(checkpoint), str(folder), "fp32", "cpu", str(folder / "cache"))


def export(name, config, out):
    torch.manual_seed(0)
    merged = name.endswith("merged")
    kind = hf.WhisperForConditionalGeneration if merged else hf.AutoModelForCausalLM.from_config
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint, folder = Path(scratch, "checkpoint"), Path(scratch, "export")
        kind(config).save_pretrained(checkpoint)
        if name.startswith("genai"):
            build_with_genai(checkpoint, folder)
        else:
            task = "automatic-speech-recognition-with-past" if merged else "text-generation-with-past"
            main_export(str(checkpoint), folder, task=task, no_post_process=not merged, do_validation=False)
        model = onnx.load(folder / ("decoder_model_merged.onnx" if merged else "model.onnx"))
        shorten_names(model.graph, {})
        (out / name).mkdir(exist_ok=True)
        onnx.save(model, out / name / "model.onnx")
        settings = "genai_config.json" if name.startswith("genai") else "config.json"
        (out / name / settings).write_text(json.dumps(json.loads((folder / settings).read_text())) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:] or CONFIGS:
        export(name, CONFIGS[name], Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
