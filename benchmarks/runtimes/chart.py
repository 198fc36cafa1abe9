"""The README's chart: on each board, edgeinfer and ONNX Runtime as shares of the best peer."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from tables import Scores, ratios
from timing import OURS

TITLES = {"pi3": "Pi 3", "pi4": "Pi 4", "pi5": "Pi 5"}


def draw(boards: Mapping[str, Scores], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "edgeinfer", "font.size": 9})
    shown = [board for board in TITLES if board in boards]
    figure, (panels,) = plt.subplots(
        1, len(shown), figsize=(9, 3.8), sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    models = list(boards[shown[0]])
    places = np.arange(len(models))
    for panel, board in zip(panels, shown, strict=True):
        scores, shares = boards[board], ratios(boards[board])
        ours = [shares.get(model, np.nan) for model in models]
        theirs = [shares.get(m, np.nan) * scores[m].get("onnxruntime", np.nan) / scores[m][OURS] for m in models]
        bars = panel.barh(places - 0.2, ours, 0.4, color="#c51a4a", label="edgeinfer")
        panel.barh(places + 0.2, theirs, 0.4, color="#bbbbbb", label="ONNX Runtime")
        panel.axvline(1, color="black", linewidth=0.8, label="Best peer")
        panel.bar_label(bars, fmt="%.2f", label_type="center", color="white", fontsize=8)
        panel.set(yticks=places, yticklabels=models, title=TITLES[board])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("Estimated time on four threads, as a share of the best peer's; less is better", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
