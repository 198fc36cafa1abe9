"""Prints the benchmark's tables in Markdown. benchmarks/run.sh sets up what it needs, and calls it."""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

import counting
import matplotlib.pyplot as plt
import numpy as np
import timing
from subject import HOST_PROGRAM, Subject

# By model, on pi2 and on pi4: the lowest cost of ONNX Runtime, XNNPACK and ncnn, counted the same way beforehand.
# docs/performance.md says which it is.
BEST_PEERS = {
    "mobilenet_v2": {"pi2": 58.6, "pi4": 45.0},
    "mobilenet_v3_small": {"pi2": 28.1, "pi4": 19.5},
    "squeezenet1_1": {"pi2": 38.6, "pi4": 30.0},
    "shufflenet_v2_x1_0": {"pi2": 34.2, "pi4": 18.3},
    "resnet18": {"pi2": 235.5, "pi4": 134.3},
    "encoder_6x384": {"pi2": 216.7, "pi4": 117.4},
    "mobilenet_v2_qdq": {"pi2": 28.6, "pi4": 23.0},
}
SIZES = {"Batch 1, 224 x 224": (1, 3, 224, 224), "Batch 10": (10, 3, 224, 224), "448 x 1120": (1, 3, 448, 1120)}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row("Model", *columns)
    print("|---|" + "--:|" * len(columns))


def host_table(title: str, subjects: Sequence[Subject], work: Path) -> None:
    per_count = ["ONNX Runtime", "ncnn", "edgeinfer", "Ratio"]
    heading(title, *(f"{name}, {threads}" for threads in (1, 2) for name in per_count), "Error")
    ratios: dict[int, list[float]] = {1: [], 2: []}
    for subject in subjects:
        error = max(subject.check(HOST_PROGRAM, "--threads", threads) for threads in ratios)
        cells = []
        for threads, column in ratios.items():
            times = timing.time_inference(subject, threads, work)
            column.append(times["ours"] / times["ort"])
            cells += [f"{times[name]:.3g}" if name in times else "-" for name in ("ort", "ncnn", "ours")]
            cells.append(f"**{column[-1]:.2f}**")
        row(subject.name, *cells, f"{error:.0e}")
    row(
        "Geometric mean",
        *(cell for column in ratios.values() for cell in ("", "", "", f"**{geometric_mean(column):.2f}**")),
        "",
    )


def start_table(subjects: Iterable[Subject], work: Path) -> None:
    heading(
        "First result and peak memory",
        "ONNX Runtime, ms",
        "edgeinfer, ms",
        "Ratio",
        "ONNX Runtime, MB",
        "edgeinfer, MB",
        "`--low-memory`, MB",
        "File, MB",
    )
    for subject in subjects:
        theirs, ours, low = timing.time_first_result(subject, work)
        megabytes = (theirs[1], ours[1], low[1], subject.model.stat().st_size / 1e6)
        row(
            subject.name,
            f"{theirs[0]:.0f}",
            f"{ours[0]:.0f}",
            f"**{ours[0] / theirs[0]:.2f}**",
            *(f"{n:.1f}" for n in megabytes),
        )


def size_table(models: Iterable[Path], scratch: Path) -> None:
    heading("Ten times the input", *SIZES)
    for model in models:
        first, *others = timing.time_sizes([Subject(model, scratch, shape) for shape in SIZES.values()])
        row(model.stem, f"{first:.3g} ms", *(f"{other / first:.1f} times" for other in others))


def board_table(board: str, subjects: Sequence[Subject], work: Path) -> dict[str, tuple[float, float]]:
    """Returns, by model, our cost and ONNX Runtime's as shares of the best peer's."""
    heading(f"Counted on {board}", "ONNX Runtime", "Best peer", "edgeinfer", "Ratio", "Error")
    shares = {}
    for subject in subjects:
        ours, error = counting.count_ours(subject, board, work)
        theirs = counting.count_ort(subject, board, work)
        best = min(theirs.cost, BEST_PEERS.get(subject.name, {}).get(board, np.inf))
        shares[subject.name] = (ours.cost / best, theirs.cost / best)
        row(subject.name, theirs, f"{best:.1f}", ours, f"**{ours.cost / best:.2f}**", f"{error:.0e}")
    row("Geometric mean", "", "", "", f"**{geometric_mean(ours for ours, _ in shares.values()):.2f}**", "")
    if board == "pi5":
        ours, error = counting.count_ours(subjects[0], board, work, "--precision", "fp16")
        row(f"{subjects[0].name}, `--precision fp16`", "", "", ours, "", f"{error:.0e}")
    return shares


def draw_chart(shares: dict[str, dict[str, tuple[float, float]]], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "edgeinfer", "font.size": 9})
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, (board, title) in zip(panels, {"pi4": "Pi 4, aarch64", "pi2": "Pi 2, armv7"}.items(), strict=True):
        places = np.arange(len(shares[board]))
        ours, theirs = zip(*shares[board].values(), strict=True)
        panel.bar_label(panel.barh(places - 0.2, ours, 0.4, color="#c51a4a", label="edgeinfer"), fmt="%.2f", padding=2)
        panel.barh(places + 0.2, theirs, 0.4, color="#bbbbbb", label="ONNX Runtime")
        panel.axvline(1, color="black", linewidth=0.8, label="Best peer")
        panel.set(yticks=places, yticklabels=list(shares[board]), title=title, xlabel="Counted cost; less is better")
    panels[0].invert_yaxis()
    panels[1].legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--no-host", action="store_true")
    parser.add_argument("--no-arm", action="store_true")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    arguments = parser.parse_args()
    work, given = arguments.work, arguments.models
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        subjects = [Subject(path, scratch) for path in given or [work / f"models/{name}.onnx" for name in BEST_PEERS]]
        simple = [subject for subject in subjects if subject.has_one_fixed_input]
        if not arguments.no_host:
            host_table("Host milliseconds, by thread count", subjects, work)
            start_table(simple, work)
        if not arguments.no_host and not given:
            size_table(sorted(work.glob("models/*_dynamic.onnx")), scratch)
            if real := [Subject(path.parent, scratch) for path in sorted(arguments.shared.glob("models/*/model.onnx"))]:
                host_table("Published models on the host", real, work)
        if not arguments.no_arm and simple:
            shares = {board: board_table(board, simple, work) for board in counting.BOARDS}
            if arguments.chart:
                draw_chart(shares, arguments.chart)


if __name__ == "__main__":
    main()
