"""What a model has learned, as tables and as a picture."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.elastic.reading import is_ink
from shaperecall.geometry.calibration import Calibration
from shaperecall.memory import ShapeMemory
from shaperecall.overlays.canvas import Canvas, Colour, canvas_of, eight_bit, resized, stroke
from shaperecall.overlays.colours import FAULT, MISSING, label_colours
from shaperecall.overlays.marks import edges_of
from shaperecall.report.sheet import CELL, sheet
from shaperecall.report.summaries import Summary, Table
from shaperecall.templates.example import Example
from shaperecall.text import counted

_MOST_DRAWN = 1000
_DRAWN_PER_LABEL = 6


def summary(model: Any) -> Summary:
    """The settings, what was taught under each label, and what parts are held to.

    Parameters
    ----------
    model : estimator

    Returns
    -------
    Summary
    """
    headline = f"{type(model).__name__} with {counted(len(model.classes_), 'label')}"
    values = [[name, _in_words(value)] for name, value in model.get_params().items()]
    settings = Table("Settings", ["setting", "value"], values)
    if not isinstance(model, ShapeMemory):
        labels = [list(item) for item in sorted(Counter(model.labels_.tolist()).items())]
        return Summary(headline, [Table("Labels", ["label", "pictures"], labels), settings])
    if model.exclusions_:
        headline += f" and {counted(len(model.exclusions_), 'exclusion')}"
    return Summary(headline, [_shapes(model), _dimensions(model), settings])


def _in_words(setting: object) -> object:
    if not isinstance(setting, Calibration):
        return setting
    camera = "" if setting.size is None else ", for pictures of {} x {} px".format(*setting.size)
    return f"{setting.pixel_size:.4g} mm a pixel{camera}"


def _shapes(memory: ShapeMemory) -> Table:
    rows = [
        [
            example.label,
            number,
            example.kind,
            f"{2 * example.radius:.0f} px",
            {0: "round", 1: "none"}.get(example.symmetry, f"{example.symmetry}-fold"),
            "no" if example.ignore is None else "yes",
            memory.variations_[number].count if number in memory.variations_ else 0,
        ]
        for number, example in enumerate(memory.examples_)
    ]
    return Table("Shapes", ["label", "example", "kind", "across", "symmetry", "don't-care", "good parts"], rows)


def _dimensions(memory: ShapeMemory) -> Table:
    """Of the parts that are gauged: all with a calibration, and otherwise those that have limits."""
    rows = []
    for label in memory.classes_.tolist() if memory.calibration else memory.limits_:
        if nominal := memory.nominal(label):
            for name, value in nominal.named().items():
                limits = memory.limits_.get(label, {}).get(name)
                bounds = "{:g} to {:g}".format(*limits) if limits else ""
                rows.append([label, name, f"{value:.3f} {nominal.unit}{'²' * (name == 'area')}", bounds])
    return Table("Dimensions", ["label", "dimension", "nominal", "limits"], rows)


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
    cells = ((_on_paper(model.examples_[n]), model.labels_[n]) for n in chosen)
    return sheet(cells, columns=2 * _DRAWN_PER_LABEL, cell=96)


def _on_paper(example: NDArray[Any]) -> NDArray[Any]:
    """Ink dark on light, and grey tones as they were seen."""
    grey = eight_bit(example)
    return 255 - grey if is_ink(grey) else grey


def _drawn(example: Example, colour: Colour) -> Canvas:
    """At the size of a cell, and faded, so that what was learned stands out from what was not."""
    canvas = canvas_of(example.picture) // 2 + 128
    if example.ignore is not None:
        canvas[example.ignore] = canvas[example.ignore] // 2 + np.array(MISSING, np.uint8) // 2
    zoom = CELL / max(canvas.shape[:2])
    canvas = resized(canvas, zoom)
    stroke(canvas, [(line + 0.5) * zoom - 0.5 for line in edges_of(example)], colour, 1)
    return canvas
