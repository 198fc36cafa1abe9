"""Counts the top-level nodes that each optimizer leaves, and prints a Markdown table.

usage: compare_optimizers.py FOLDER...
Each folder holds cases, each with a model.onnx. A dash is a tool that failed on that model.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx

EDGEINFER = Path(__file__).resolve().parent.parent / "build/host/edgeinfer"
ORT_BASIC = """
import sys, onnxruntime as ort
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
options.optimized_model_filepath = sys.argv[2]
ort.InferenceSession(sys.argv[1], options)
"""
BASELINE = "ONNX Runtime basic"
# Each in a process of its own, as some crash.
TOOLS = {
    BASELINE: [sys.executable, "-c", ORT_BASIC, "{model}", "{saved}"],
    "onnxsim": [sys.executable, "-m", "onnxsim", "{model}", "{saved}"],
    "onnxslim": [sys.executable, "-m", "onnxslim", "{model}", "{saved}"],
    "edgeinfer": [str(EDGEINFER), "optimize", "{model}", "-o", "{saved}"],
}


def node_count(path: Path) -> int:
    return len(onnx.load(path, load_external_data=False).graph.node)


def nodes_left(command: list[str], model: Path) -> int | None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "saved.onnx")
        done = subprocess.run([word.format(model=model, saved=saved) for word in command], capture_output=True)
        return node_count(saved) if done.returncode == 0 and saved.exists() else None


def main() -> None:
    print("| Model | Original |", " | ".join(TOOLS), "|\n|---|" + "--:|" * (len(TOOLS) + 1))
    ratios: dict[str, list[float]] = {name: [] for name in TOOLS}
    for model in (path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*/model.onnx"))):
        counts = {name: nodes_left(command, model) for name, command in TOOLS.items()}
        cells = [str(count or "-") for count in counts.values()]
        print(f"| {model.parent.name} | {node_count(model)} |", " | ".join(cells), "|", flush=True)
        for name, count in counts.items():
            if count and (baseline := counts[BASELINE]):
                ratios[name].append(count / baseline)
    means = [f"{statistics.geometric_mean(values):.2f}" if values else "-" for values in ratios.values()]
    print("| Geometric mean of the ratio to ONNX Runtime | |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
