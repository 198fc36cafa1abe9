"""Markdown tables, and their places in the docs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from peers import PEERS
from timing import OURS

Scores = Mapping[str, Mapping[str, float]]  # By model, then by runtime. Less is better.


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in (columns, *rows)]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(columns) - 1), *lines[1:]])


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratios(scores: Scores, peers: Iterable[str] = PEERS) -> dict[str, float]:
    """By model, edgeinfer's score over the best of those peers', if any of them has one."""
    theirs = {model: [row[peer] for peer in peers if peer in row] for model, row in scores.items()}
    return {model: scores[model][OURS] / min(values) for model, values in theirs.items() if values}


def comparison(scores: Scores, more: Mapping[str, Mapping[str, float]] | None = None) -> str:
    """Every runtime's score, the ratio to the best peer, further columns of ratios, and the means of all ratios."""
    runtimes = [*(peer for peer in PEERS if any(peer in row for row in scores.values())), OURS]
    titles = [PEERS[runtime].title if runtime in PEERS else runtime for runtime in runtimes]
    columns = {"Ratio to the best": ratios(scores), **(more or {})}

    def line(name: str, cells: Iterable[str], values: Iterable[float | None]) -> list[str]:
        first, *others = ("-" if value is None else f"{value:.2f}" for value in values)
        return [name, *cells, first if first == "-" else f"**{first}**", *others]

    rows = [
        line(model, (number(row.get(runtime)) for runtime in runtimes), (c.get(model) for c in columns.values()))
        for model, row in scores.items()
    ]
    if len(scores) > 1:
        means = (geometric_mean(column.values()) if column else None for column in columns.values())
        rows.append(line("Geometric mean", [""] * len(runtimes), means))
    return table(["Model", *titles, *columns], rows)


def write_block(page: Path, name: str, text: str) -> None:
    """Replaces what stands between the comments <!-- name --> and <!-- /name -->."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    written, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n\n{text}\n\n{end}", page.read_text(), flags=re.S)
    if count != 1:
        raise SystemExit(f"{page} must have one place between {start} and {end}")
    page.write_text(written)
