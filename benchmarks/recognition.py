"""Name one posed and damaged shape: ShapeMemory and five peers."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import cases, contest
from benchmarks.peers.cnn import Cnn
from benchmarks.peers.linemod import Linemod
from benchmarks.peers.moments import MatchShapes, Zernike
from benchmarks.peers.sweep import Sweep
from benchmarks.timing import Figures, written

_EACH = 70  # pictures for each kind of damage
_BUDGET = 0.4  # seconds of answering for each taught shape; the slowest peers stop early


def figures(data: Path | None, linemod: Path | None = None, plot: Path | None = None) -> Figures:
    title, shapes = cases.library(data)
    masks, labels, kinds = zip(*cases.singles(shapes, _EACH, seed=0), strict=True)
    tools = {
        "ShapeMemory": contest.Ours,
        "small CNN": Cnn,
        "cv2.linemod": partial(Linemod, python=linemod),
        "matchTemplate sweep": Sweep,
        "Zernike moments": Zernike,
        "matchShapes": MatchShapes,
    }
    yield f"{title}, % right", "all (" + ", ".join(cases.DAMAGE) + ")"
    points = {}
    for name, tool in tools.items():
        try:
            run = contest.run(tool, shapes, cases.SCALES, "recognize", masks, _BUDGET * len(shapes))
        except ModuleNotFoundError as error:
            yield name, f"skipped: {error}"
            continue
        right = np.array([answer == label for answer, label in zip(run.answers, labels, strict=False)])
        asked = np.array(kinds[: len(right)])
        by_kind = " ".join(f"{100 * right[asked == kind].mean():3.0f}" for kind in dict.fromkeys(asked))
        yield name, f"{right.mean():6.1%} ({by_kind}); clean {written(run.times[asked == 'clean'].mean())}, all {run}"
        points[name] = (1000 * run.times.mean(), 100 * right.mean())
    if plot:
        draw(points, f"One of {title}, posed and damaged", plot)


def draw(points: dict[str, tuple[float, float]], title: str, path: Path) -> None:
    """Accuracy against time."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(title=title, xscale="log", xlabel="CPU time a picture (ms)", ylabel="% right")
    for name, point in points.items():
        ours = name == "ShapeMemory"
        axes.scatter(*point, color="tab:green" if ours else "tab:gray", zorder=2)
        axes.annotate(name, point, (0, 7 if ours else -14), textcoords="offset points", ha="center")
    axes.margins(x=0.2)
    axes.set_ylim(0, 108)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
