"""Runs the benchmark's stages, and prints their tables. benchmarks/run.sh sets up what it needs, and calls it."""

import argparse
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import chart
import timing
from emulation import Bench, Figure, target_of
from peers import PEERS
from prepare import prepare
from processes import Failure
from subject import Subject
from tables import Scores, comparison, number, ratios, table, write_block
from timing import OURS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MODELS = [
    "mobilenet_v2",
    "mobilenet_v3_small",
    "squeezenet1_1",
    "shufflenet_v2_x1_0",
    "resnet18",
    "encoder_6x384",
    "mobilenet_v2_qdq",
    "yolov8n_320",
    "unet_160",
]
BOARDS = {
    "pi3": "Pi 3, estimated time on four threads",
    "pi4": "Pi 4, estimated time on four threads",
    "pi5": "Pi 5, estimated time on four threads",
    "pi2": "Pi 2 (32-bit), counted cost on one thread",
}
HALF_PRECISION_PEERS = ["ncnn", "mnn"]
SIZES = {"Batch 1, 224 x 224": (1, 3, 224, 224), "Batch 10": (10, 3, 224, 224), "448 x 1120": (1, 3, 448, 1120)}
BOARD_FILES = ["on_board.py", "peers.py", "processes.py", "subject.py", "tables.py", "timing.py", "requirements.txt"]

Figures = dict[str, dict[str, Figure]]  # By model, then by runtime.


def emulate(bench: Bench, program: Path, subjects: Sequence[Subject], jobs: int, half: bool = False) -> Figures:
    def measure(subject: Subject, runtime: str) -> Figure | None:
        try:
            figure = bench.ours(program, subject, half) if runtime == OURS else bench.peer(runtime, subject, half)
        except Failure as failure:
            if runtime == OURS:
                raise
            print(f"{bench.board}: {failure}", file=sys.stderr)
            return None
        details = ", ".join(f"{name} {value:.3g}" for name, value in figure._asdict().items())
        print(f"{bench.board} {subject.name} {runtime}: {details}", file=sys.stderr)
        return figure

    peers = HALF_PRECISION_PEERS if half else bench.peers
    runs = [(s, runtime) for s in subjects for runtime in (*peers, OURS) if runtime in (*s.peers, OURS)]
    figures: Figures = {subject.name: {} for subject in subjects}
    with ThreadPoolExecutor(jobs) as pool:
        for (subject, runtime), figure in zip(runs, pool.map(lambda run: measure(*run), runs), strict=True):
            if figure:
                figures[subject.name][runtime] = figure
    return figures


def scores_of(figures: Figures, field: str = "score") -> Scores:
    return {model: {runtime: getattr(f, field) for runtime, f in row.items()} for model, row in figures.items()}


def board_table(board: str, figures: Figures) -> str:
    steps = "In instructions alone" if board == "pi2" else "In cycles alone"
    return comparison(scores_of(figures), {steps: ratios(scores_of(figures, "million_steps"))})


def time_all(subjects: Iterable[Subject], program: Path, peers: Iterable[str], threads: int) -> Scores:
    return {subject.name: timing.time_inference(subject, [program], peers, threads) for subject in subjects}


def spread(shares: Mapping[str, float]) -> tuple[str, str]:
    values = shares.values()
    return f"**{geometric_mean(values):.2f}**", f"{min(values):.2f} to {max(values):.2f}"


def start_table(subjects: Iterable[Subject], program: Path, work: Path) -> str:
    rows = []
    for subject in subjects:
        theirs, ours, low = timing.time_first_result(subject, program, work)
        times = f"{theirs[0]:.0f}", f"{ours[0]:.0f}", f"**{ours[0] / theirs[0]:.2f}**"
        megabytes = subject.model.stat().st_size / 1e6, theirs[1], ours[1], low[1]
        rows.append([subject.name, *times, *(f"{size:.1f}" for size in megabytes)])
    memory = ["File, MB", "ONNX Runtime, MB", "edgeinfer, MB", "With `--low-memory`"]
    return table(["Model", "ONNX Runtime, ms", "edgeinfer, ms", "Ratio", *memory], rows)


def size_table(program: Path, work: Path) -> str:
    rows = []
    for model in sorted(work.glob("models/*_dynamic.onnx")):
        first, *others = timing.time_sizes([prepare(model, work, shape) for shape in SIZES.values()], program)
        rows.append([model.stem, f"{number(first)} ms", *(f"{other / first:.1f} times" for other in others)])
    return table(["Model", *SIZES], rows)


def published_table(subjects: Sequence[Subject], program: Path) -> str:
    rows = [[threads, *spread(ratios(time_all(subjects, program, ["onnxruntime"], threads)))] for threads in (1, 2)]
    return table(["Threads", f"Geometric mean of {len(subjects)} models", "Range"], rows)


def stages(
    arguments: argparse.Namespace, subjects: list[Subject], scores: dict[str, Scores]
) -> Iterator[tuple[str, str]]:
    """Yields the name and the text of each table, and notes the scores that the README needs."""
    work, host = arguments.work, arguments.programs / "host/edgeinfer"
    simple = [subject for subject in subjects if subject.simple]
    published = sorted(arguments.shared.glob("models/*/model.onnx"))
    for stage in arguments.stages.split(","):
        if stage in BOARDS and simple:
            bench = Bench(stage, work, {peer: version(peer) for peer in PEERS})
            program = arguments.programs / target_of(stage) / "edgeinfer"
            figures = emulate(bench, program, simple, arguments.jobs)
            scores[stage] = scores_of(figures)
            yield stage, board_table(stage, figures)
            if stage == "pi5" and not simple[0].quantized:
                yield "pi5-fp16", board_table(stage, emulate(bench, program, simple[:1], arguments.jobs, half=True))
        elif stage == "host":
            one, two = time_all(subjects, host, PEERS, 1), time_all(subjects, host, ["onnxruntime"], 2)
            scores[stage] = one
            more = {"To ONNX Runtime": ratios(one, ["onnxruntime"]), "The same on two threads": ratios(two)}
            yield stage, comparison(one, more)
        elif stage == "start" and simple:
            yield stage, start_table(simple, host, work)
        elif stage == "sizes" and not arguments.models:
            yield stage, size_table(host, work)
        elif stage == "published" and published and not arguments.models:
            yield stage, published_table([prepare(path.parent, work, converted=False) for path in published], host)


def headlines(scores: Mapping[str, Scores]) -> Iterator[tuple[str, str]]:
    if BOARDS.keys() <= scores.keys():
        rows = [[title, *spread(ratios(scores[board]))] for board, title in BOARDS.items()]
        yield "boards", table(["Against the best peer", "Geometric mean", "Range"], rows)
    if "host" in scores:
        to_ort, to_best = (geometric_mean(ratios(scores["host"], peers).values()) for peers in (["onnxruntime"], PEERS))
        words = f"it takes {to_ort:.2f} of ONNX Runtime's time, and {to_best:.2f} of the best peer's"
        yield "host", f"Timed on one thread of an x86-64 host, {words}."


def export(subjects: Sequence[Subject], folder: Path) -> None:
    """Links to the subjects, in their order, beside the code that times them."""
    (folder / "subjects").mkdir(parents=True)
    for index, subject in enumerate(subjects):
        (folder / f"subjects/{index:03}").symlink_to(subject.folder)
    for name in BOARD_FILES:
        shutil.copy(HERE / name, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--work", "--shared", "--programs", "--chart", "--export"):
        parser.add_argument(option, type=lambda word: Path(word).absolute())
    parser.add_argument("--stages", required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("models", type=Path, nargs="*")
    arguments = parser.parse_args()
    if arguments.write and arguments.models:
        raise Failure("--write is for the usual models, which the docs describe")
    paths = arguments.models or [arguments.work / f"models/{name}.onnx" for name in MODELS]
    if missing := [path for path in paths if not path.exists()]:
        raise Failure(f"{missing[0]} does not exist")
    if len({path.stem for path in paths}) < len(paths):
        raise Failure("two of the models have the same name, so the tables could not tell them apart")
    subjects = [prepare(path, arguments.work) for path in paths]
    if arguments.export:
        return export(subjects, arguments.export)

    def show(blocks: Iterable[tuple[str, str]], page: str) -> None:
        for name, text in blocks:
            print(f"\n{page}, {BOARDS.get(name, name)}:\n\n{text}", flush=True)
            if arguments.write:
                write_block(ROOT / page, name, text)

    scores: dict[str, Scores] = {}
    show(stages(arguments, subjects, scores), "docs/performance.md")
    show(headlines(scores), "README.md")
    if arguments.write and chart.TITLES.keys() <= scores.keys():
        chart.draw(scores, ROOT / "docs/cost.svg")
    if arguments.chart and chart.TITLES.keys() & scores.keys():
        chart.draw(scores, arguments.chart)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
