"""What the user has done, as plain values: decisions about places on sheets, and changes to the model as a whole."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from shaperecall.results import Box

Kind: TypeAlias = Literal["taught", "added", "accepted", "rejected", "left out", "good"]

COUNTED = ("taught", "added", "accepted")


class Stroke(NamedTuple):
    """A stroke of the don't-care brush, or of its eraser, in the sheet's pixels."""

    width: float
    erases: bool
    points: list[list[float]]


@dataclass(frozen=True)
class Decision:
    """What the user said about one place.

    Attributes
    ----------
    id : str
        It changes whenever the box does, and names the file that keeps the pixels around it.
    kind : str
        A box drawn for a new label is "taught", and for a known one "added". A hit or near miss can be "accepted",
        "rejected" as none of the labels, or "left out" of the count. A part can be "good".
    label
    sheet : str
    box : (x0, y0, x1, y1)
        Close around the thing, in the sheet's pixels.
    corner : (x, y)
        Where the kept pixels start.
    dpi : float or None
        That of a PDF's pixels.
    teaches : bool
        False where the model has nothing to learn, as from a hit that it had right.
    drawn : (x0, y0, x1, y1) or None
        The rough box that the user drew, if there is one.
    strokes : list of Stroke
    """

    id: str
    kind: Kind
    label: Any
    sheet: str
    box: Box
    corner: tuple[int, int]
    dpi: float | None
    teaches: bool
    drawn: Box | None = None
    strokes: list[Stroke] = field(default_factory=list)

    def at(self, dpi: float | None) -> Self:
        """With its boxes and strokes in the pixels of the same page at another resolution."""
        if dpi is None or self.dpi is None or dpi == self.dpi:
            return self
        factor = dpi / self.dpi
        box, drawn = _scaled(self.box, factor), self.drawn and _scaled(self.drawn, factor)
        strokes = [Stroke(factor * s.width, s.erases, (factor * np.array(s.points)).tolist()) for s in self.strokes]
        return replace(self, box=box, drawn=drawn, strokes=strokes, dpi=dpi)


@dataclass(frozen=True)
class Draft:
    """All that has been done to the model that was opened. Undo steps from one draft to another.

    Attributes
    ----------
    decisions : list of Decision
    renames : list of [label, new label or None to forget it]
        Of the opened model's labels. Decisions always bear the present names.
    settings : dict
    """

    decisions: list[Decision] = field(default_factory=list)
    renames: list[list[Any]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The inverse of `plain`, after a trip through JSON."""
        decisions = [
            Decision(**each | {"strokes": [Stroke(*stroke) for stroke in each["strokes"]]})
            for each in plain["decisions"]
        ]
        return cls(decisions, plain["renames"], plain["settings"])

    @property
    def lessons(self) -> list[Decision]:
        """The decisions that teach, in order."""
        return [decision for decision in self.decisions if decision.teaches]

    def on(self, sheet: str) -> list[Decision]:
        """The decisions about one sheet, in order."""
        return self._by_sheet.get(sheet, [])

    @cached_property
    def _by_sheet(self) -> dict[str, list[Decision]]:
        grouped: dict[str, list[Decision]] = {}
        for decision in self.decisions:
            grouped.setdefault(decision.sheet, []).append(decision)
        return grouped

    def keys(self, start: str) -> list[str]:
        """A name for the model before any lesson and after each, given that of the opened model."""
        digest = hashlib.sha256(json.dumps([start, self.renames, self.settings], sort_keys=True).encode())
        keys = [digest.hexdigest()[:16]]
        for lesson in self.lessons:
            digest.update(json.dumps([lesson.id, lesson.label]).encode())
            keys.append(digest.hexdigest()[:16])
        return keys

    def plain(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {"decisions": list(map(vars, self.decisions)), "renames": self.renames, "settings": self.settings}

    def without(self, ids: set[str]) -> Self:
        """Less some decisions."""
        return replace(self, decisions=[decision for decision in self.decisions if decision.id not in ids])

    def put(self, new: Decision, instead: str | None = None) -> Self:
        """With one more decision: last, or in the place of another."""
        if instead is None:
            return replace(self, decisions=[*self.decisions, new])
        return replace(self, decisions=[new if old.id == instead else old for old in self.decisions])

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """With some of the model's settings changed."""
        return replace(self, settings=self.settings | settings)

    def renamed(self, label: Any, new: Any) -> Self:
        """With a label renamed. With ``new`` as None it is forgotten, and so is every decision about it."""
        kept = (decision for decision in self.decisions if new is not None or decision.label != label)
        decisions = [replace(decision, label=new) if decision.label == label else decision for decision in kept]
        return replace(self, decisions=decisions, renames=[*self.renames, [label, new]])

    def after(self, saved: "Draft") -> Self:
        """What is left to do to a model that already holds what ``saved`` taught."""
        held = {decision.id for decision in saved.decisions}
        return type(self)(
            [replace(decision, teaches=False) if decision.id in held else decision for decision in self.decisions],
            self.renames[len(saved.renames) :],
            {name: value for name, value in self.settings.items() if value != saved.settings.get(name)},
        )


def _scaled(box: Box, factor: float) -> Box:
    x0, y0, x1, y1 = (factor * side for side in box)
    return x0, y0, x1, y1
