"""Language and speech models beside ONNX Runtime, on one thread. It prints the tables of docs/language-models.md.

usage: measure.py MODELS [PART...] [--llama-bench PROGRAM --gguf FILE]
MODELS is the folder that export_models.py wrote. Times are processor time, the least of the repeats, and the two
runtimes take turns. It needs the packages of tests/requirements.txt, and `scripts/build.sh host libraries`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "build/host/python"), str(ROOT / "tests")]

import edgeinfer  # noqa: E402
from edgeinfer.chat import load_tokenizer  # noqa: E402
from support.generation import scores_of  # noqa: E402

REPEATS = 3
TOKENS = 12
Tokens = Iterator[Any]


def session_of(runtime: Any, path: Path) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return runtime.InferenceSession(str(path), options)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return 1000 * (time.process_time() - start), result


class Table:
    def __init__(self) -> None:
        self._ratios: list[float] = []
        print("\n| Milliseconds | edgeinfer | ONNX Runtime | Ratio |\n|---|--:|--:|--:|")

    def add(self, name: str, ours: float, theirs: float, counts: bool = True) -> None:
        self._ratios += [ours / theirs] * counts
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)

    def add_runs(self, name: str, path: Path, feed: dict[str, Any]) -> list[Any]:
        sessions = [session_of(runtime, path) for runtime in (edgeinfer, onnxruntime)]
        first = [sessions[1].get_outputs()[0].name]
        runs = [[timed(session.run, first, feed) for session in sessions] for _ in range(REPEATS + 1)]
        ours, theirs = (min(run[i][0] for run in runs) for i in (0, 1))
        self.add(name, ours, theirs)
        return list(runs[0][1][1])

    def add_tokens(self, name: str, *streams: Callable[[int], Tokens], repeats: int = REPEATS) -> None:
        """Each stream takes the number of the repeat, and gives tokens."""
        times = np.array(
            [
                [[timed(next, tokens)[0] for _ in range(TOKENS)] for tokens in [s(r) for s in streams]]
                for r in range(repeats)
            ]
        )
        self.add(f"{name}: first token", *times[:, :, 0].min(0))
        self.add(f"{name}: each later token", *np.median(times[:, :, 1:], 2).min(0))

    def end(self) -> None:
        print(f"| Geometric mean, without loading | | | {statistics.geometric_mean(self._ratios):.2f} |")


def text_tokens(models: Path, count: int) -> list[int]:
    text = (ROOT / "LICENSE").read_text() + (ROOT / "README.md").read_text()
    return list(load_tokenizer(models / "smollm2/float/tokenizer.json").encode(" ".join(text.split())).ids[:count])


def loop(session: Any, prompt: list[int], **others: Any) -> Tokens:
    return (int(scores.argmax()) for scores in scores_of(session, prompt, lambda last: int(last.argmax()), **others))


def compare_form(table: Table, models: Path, form: str) -> None:
    path = models / "smollm2" / form / "model.onnx"
    loads = []
    for _ in range(REPEATS):
        (ours, generator), (theirs, peer) = timed(edgeinfer.Generator, path, 1), timed(session_of, onnxruntime, path)
        loads.append((ours, theirs))
    ours, theirs = map(min, zip(*loads, strict=True))
    table.add(f"`{form}`: loading", ours, theirs, counts=False)
    text = text_tokens(models, 512 + REPEATS)
    # Each repeat starts at another token, so that nothing comes from the cache.
    for count in (32, 512):
        prompts = [text[repeat : repeat + count] for repeat in range(REPEATS)]
        table.add_tokens(
            f"`{form}`, prompt of {count}",
            lambda repeat: generator.generate(prompts[repeat], stop_tokens=[]),  # noqa: B023
            lambda repeat: loop(peer, prompts[repeat]),  # noqa: B023
        )


def language(options: argparse.Namespace) -> None:
    table = Table()
    for form in ("q4", "int8", "genai_int4"):
        compare_form(table, options.models, form)
    table.end()


def compare_whisper(table: Table, folder: Path, form: str) -> None:
    features = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    (states,) = table.add_runs(
        f"Whisper `encoder_model{form}`", folder / f"encoder_model{form}.onnx", {"input_features": features}
    )
    path, start, inputs = folder / f"decoder_model_merged{form}.onnx", [50257, 50362], {"encoder_hidden_states": states}
    generator, peer = edgeinfer.Generator(path, 1), session_of(onnxruntime, path)
    table.add_tokens(
        f"Whisper `decoder_model_merged{form}`",
        lambda _: generator.generate(start, stop_tokens=[], inputs=inputs),
        lambda _: loop(peer, start, **inputs),
        repeats=8,  # The first few answers still get their memory from the system.
    )


def speech(options: argparse.Namespace) -> None:
    table = Table()
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    for form in ("model", "model_quantized", "fused", "fused_int8"):
        table.add_runs(f"MiniLM `{form}`, 128 tokens", options.models / f"minilm/onnx/{form}.onnx", feed)
    for form in ("", "_quantized"):
        compare_whisper(table, options.models / "whisper/onnx", form)
    # Without noise, both speak for equally long.
    feed = {"input": ids[:, :80] % 40 + 14, "input_lengths": np.array([80]), "scales": np.array([0, 1, 0], np.float32)}
    table.add_runs("Piper, 80 phonemes", options.models / "piper/voice.onnx", feed)
    table.end()


def quality(options: argparse.Namespace) -> None:
    text = text_tokens(options.models, 192)
    folder = options.models / "smollm2"

    def log_shares(session: Any) -> Any:
        """For each token of the text after the 32nd, given those before it."""
        rest = iter(text[32:])
        scores = np.array(list(scores_of(session, text[:32], lambda _: next(rest, None))), np.float64)
        return scores - np.logaddexp.reduce(scores, 1, keepdims=True)

    peer = session_of(onnxruntime, folder / "float/model.onnx")
    same = list(edgeinfer.Generator(folder / "float", 1).generate(text[:32], 32, stop_tokens=[])) == list(
        islice(loop(peer, text[:32]), 32)
    )
    print(f"\nThe float model's 32 greedy tokens are {'the same' if same else 'DIFFERENT'}.")
    exact = log_shares(peer)
    print("\n| Divergence from the float model, in nats | edgeinfer | ONNX Runtime |\n|---|--:|--:|")
    for form in ("q4", "int8", "genai_int4"):
        shares = [log_shares(session_of(runtime, folder / form / "model.onnx")) for runtime in (edgeinfer, onnxruntime)]
        print(f"| `{form}` |", *(f"{(np.exp(exact) * (exact - other)).sum(1).mean():.4f} |" for other in shares))


def memory(options: argparse.Namespace) -> None:
    print("\n| Peak of the Python process, after 512 + 32 tokens | MB |\n|---|--:|")
    script = (
        "import edgeinfer, sys; list(edgeinfer.Generator(sys.argv[1], 1).generate(range(512), 32, stop_tokens=[]));"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    for form in ("q4", "genai_int4"):
        command = [sys.executable, "-c", script, options.models / "smollm2" / form]
        kilobytes = int(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": sys.path[0]}))
        print(f"| `{form}` | {kilobytes * 1024 / 1e6:.0f} |")


def llama(options: argparse.Namespace) -> None:
    """Both report the time on the clock, so this needs an idle machine."""
    if not options.llama_bench:
        return
    print("\n| Milliseconds per token | edgeinfer, `genai_int4` | llama.cpp, Q4_0 | Ratio |\n|---|--:|--:|--:|")
    for count in ("32", "512"):
        flags = ["-m", options.gguf, "-t", "1", "-p", "0", "-n", "16", "-d", count, "-r", "5", "-o", "json"]
        theirs = min(json.loads(subprocess.check_output([options.llama_bench, *flags]))[0]["samples_ns"]) / 16e6
        flags = [options.models / "smollm2/genai_int4", "--threads", "1", "--prompt-tokens", count, "--json"]
        ours = json.loads(subprocess.check_output([ROOT / "build/host/edgeinfer", "bench", *flags]))["median_ms"]
        print(f"| After {count} tokens | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")


def main() -> None:
    parts = {part.__name__: part for part in (language, speech, quality, memory, llama)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--llama-bench", help="from a native build of llama.cpp")
    parser.add_argument("--gguf", help="SmolLM2-135M in Q4_0")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
