"""What a model has learned, as tables and as a picture."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from shaperecall.memory import ShapeMemory
from shaperecall.overlays.canvas import Canvas, Colour, canvas_of, resized, stroke
from shaperecall.overlays.colours import FAULT, MISSING, label_colours
from shaperecall.overlays.marks import edges_of
from shaperecall.report.sheet import CELL, sheet
from shaperecall.report.summaries import Summary, Table
from shaperecall.templates.example import Example
from shaperecall.text import counted

_MOST_DRAWN = 1000
_DRAWN_PER_LABEL = 6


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


def picture(model: Any, *, examples: Iterable[int] | None = None) -> Image.Image:
    """The taught pictures, with the edges that were learned from each, and don't-care areas tinted.

    Parameters
    ----------
    model : estimator
    examples : iterable of int, optional
        Indices into ``examples_``. By default all of a `ShapeMemory`'s and then its exclusions, or of shapes that
        vary, a few of each label. At most a thousand are drawn.

    Returns
    -------
    PIL.Image.Image
    """
    if isinstance(model, ShapeMemory):
        shown = [*model.examples_, *model.exclusions_] if examples is None else [model.examples_[n] for n in examples]
        colours = label_colours(model)
        return sheet(
            (_drawn(each, colours.get(each.label, FAULT)), "(excluded)" if each.label is None else each.label)
            for each in shown[:_MOST_DRAWN]
        )
    few = (n for label in model.classes_ for n in np.flatnonzero(model.labels_ == label)[:_DRAWN_PER_LABEL])
    chosen = islice(few if examples is None else examples, _MOST_DRAWN)
    cells = ((255 - canvas_of(model.examples_[n]), model.labels_[n]) for n in chosen)
    return sheet(cells, columns=2 * _DRAWN_PER_LABEL, cell=96)


def _drawn(example: Example, colour: Colour) -> Canvas:
    """At the size of a cell, and faded, so that what was learned stands out from what was not."""
    canvas = canvas_of(example.picture) // 2 + 128
    if example.ignore is not None:
        canvas[example.ignore] = canvas[example.ignore] // 2 + np.array(MISSING, np.uint8) // 2
    zoom = CELL / max(canvas.shape[:2])
    canvas = resized(canvas, zoom)
    stroke(canvas, [(line + 0.5) * zoom - 0.5 for line in edges_of(example)], colour, 1)
    return canvas
