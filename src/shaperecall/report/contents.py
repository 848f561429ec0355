"""What a model has learned, as tables and as a picture."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.memory import ShapeMemory
from shaperecall.overlays.canvas import canvas_of
from shaperecall.report.sheet import sheet
from shaperecall.report.summaries import Summary, Table
from shaperecall.text import counted

_MOST_DRAWN = 1000
_DRAWN_PER_LABEL = 6
_IGNORED = (230, 159, 0)


def summary(model: Any) -> Summary:
    """The settings, and what was taught under each label."""
    headline = f"{type(model).__name__} with {counted(len(model.classes_), 'label')}"
    settings = Table("Settings", ["setting", "value"], [list(item) for item in model.get_params().items()])
    if not isinstance(model, ShapeMemory):
        labels = [list(item) for item in sorted(Counter(model.labels_.tolist()).items())]
        return Summary(headline, [Table("Labels", ["label", "pictures"], labels), settings])
    rows = [
        [
            example.label,
            number,
            f"{2 * example.radius:.0f} px",
            {0: "round", 1: "none"}.get(example.symmetry, f"{example.symmetry}-fold"),
            "no" if example.ignore is None else "yes",
        ]
        for number, example in enumerate(model.examples_)
    ]
    return Summary(
        headline, [Table("Shapes", ["label", "example", "across", "symmetry", "don't-care"], rows), settings]
    )


def picture(model: Any) -> Image.Image:
    """The taught shapes as the model sees them, with don't-care areas tinted.

    Of a `ShapeMemory`, the first thousand are drawn. Of shapes that vary, a few of each label are.
    """
    if isinstance(model, ShapeMemory):
        return sheet((_drawn(example), example.label) for example in model.examples_[:_MOST_DRAWN])
    chosen = [n for label in model.classes_ for n in np.flatnonzero(model.labels_ == label)[:_DRAWN_PER_LABEL]]
    cells = ((255 - canvas_of(model.examples_[n]), model.labels_[n]) for n in chosen[:_MOST_DRAWN])
    return sheet(cells, columns=2 * _DRAWN_PER_LABEL, cell=96)


def _drawn(example: Any) -> NDArray[np.uint8]:
    canvas = canvas_of(255 - example.ink)
    if example.ignore is not None:
        canvas[example.ignore] = canvas[example.ignore] // 2 + np.array(_IGNORED, np.uint8) // 2
    return canvas
