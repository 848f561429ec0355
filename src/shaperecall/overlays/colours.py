"""One colour for each label and for each kind of fault, the same in overlays, pages and PDFs."""

import colorsys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.overlays.canvas import Colour

# From Okabe and Ito's palette. Orange and blue stay apart in every common kind of colour blindness.
OUTLINE: Colour = (0, 158, 115)
MISSING: Colour = (230, 159, 0)
EXTRA: Colour = (0, 114, 178)
SURFACE: Colour = (204, 121, 167)
FAULT: Colour = (214, 40, 30)
DEFECTS = {"missing": MISSING, "extra": EXTRA, "surface": SURFACE}

# Those most like a fault's colour come last, as few inspections have that many labels.
_LABELS = (OUTLINE, (150, 70, 225), (0, 165, 205), (140, 110, 20), (220, 50, 140), (105, 170, 0), (60, 80, 230))
_GOLDEN_TURN = 0.381966  # hues this far apart keep filling the widest gap
# A heat map's colour and opacity at some deviations. Good parts stay clear.
_HEAT = {0.5: (255, 235, 60, 0), 1.0: (255, 170, 0, 110), 2.0: (220, 20, 20, 160)}


def label_colours(memory: Any) -> dict[Any, Colour]:
    """A colour for each label of a `ShapeMemory`, in the order of teaching, so that a new label changes no other's."""
    labels = dict.fromkeys(example.label for example in memory.examples_)
    return {label: _nth(n) for n, label in enumerate(labels)}


def _nth(n: int) -> Colour:
    if n < len(_LABELS):
        return _LABELS[n]
    shares = colorsys.hsv_to_rgb((n - len(_LABELS)) * _GOLDEN_TURN + 0.06, 0.9, 0.6 if n % 2 == 0 else 0.9)
    red, green, blue = (round(255 * share) for share in shares)
    return red, green, blue


def css(colour: Colour) -> str:
    """A colour as a style sheet spells it."""
    return "#" + bytes(colour).hex()


def heat_colours(deviation: NDArray[np.float32]) -> NDArray[np.uint8]:
    """RGBA for a map of deviations, in which 1 is the most that is allowed."""
    stops = list(_HEAT)
    table = [np.interp(np.linspace(0, stops[-1], 256), stops, channel) for channel in zip(*_HEAT.values(), strict=True)]
    levels = (255 * np.clip(deviation / stops[-1], 0, 1)).astype(np.uint8)
    return np.asarray(np.column_stack(table).astype(np.uint8)[levels], np.uint8)
