"""Let the user's decisions stand over whatever a search finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import BOX, Row
from shaperecall.overlays.vectors import Vector
from shaperecall.results import Box
from shaperecall.workbench.decisions import COUNTED, Decision

_LEAST_OVERLAP = 0.2  # intersection over union: a rough box may have five times the area of its symbol


@dataclass(frozen=True)
class Hit:
    """A hit, a near miss, or a place that only the user has marked, which has no ``mark``."""

    row: Row
    mark: Vector | None
    decision: Decision | None = None

    @property
    def box(self) -> Box:
        """In the sheet's pixels."""
        x0, y0, x1, y1 = (self.row[side] for side in BOX)
        return x0, y0, x1, y1


def hits_of(answer: Answer) -> list[Hit]:
    """The shapes and near misses of an answer, as the model alone gave them."""
    rows = [*answer.shapes, *answer.near_misses]
    return [Hit(row, mark) for row, mark in zip(rows, answer.preview["marks"] if answer.preview else [], strict=True)]


def reviewed(hits: Iterable[Hit], decisions: Iterable[Decision]) -> list[Hit]:
    """Hits with the decisions about their sheet applied, the later over the earlier.

    A decision sets the ``status``, ``label`` and ``decided`` of the hit at its place, or else is a hit itself.
    """
    hits = list(hits)
    boxes = np.array([hit.box for hit in hits]).reshape(-1, 4)
    for decision in decisions:
        n = at_place(boxes, decision.box, [hit.row["label"] == decision.label for hit in hits])
        if n is None:
            x0, y0, x1, y1 = decision.box
            hits.append(
                Hit({"x": (x0 + x1) / 2, "y": (y0 + y1) / 2, **dict(zip(BOX, decision.box, strict=True))}, None)
            )
            n, boxes = len(hits) - 1, np.vstack([boxes, decision.box])
        status = "found" if decision.kind in COUNTED else "rejected"
        row = hits[n].row | {"status": status, "label": decision.label, "decided": decision.kind}
        hits[n] = replace(hits[n], row=row, decision=decision)
    return hits


def at_place(boxes: Sequence[Box] | np.ndarray, box: Box, preferred: Sequence[bool] = ()) -> int | None:
    """Which of the boxes is about the same thing as ``box``: each holds the other's centre, and they overlap most."""
    low, high = np.reshape(boxes, (-1, 2, 2)).transpose(1, 0, 2)
    own_low, own_high = np.reshape(box, (2, 2))
    apart = abs(low + high - own_low - own_high)
    shared = np.clip(np.minimum(high, own_high) - np.maximum(low, own_low), 0, None).prod(axis=1)
    overlap = shared / np.maximum((high - low).prod(axis=1) + (own_high - own_low).prod() - shared, 1)
    same = (apart <= np.minimum(high - low, own_high - own_low)).all(axis=1) & (overlap >= _LEAST_OVERLAP)
    return int(np.argmax(same * (overlap + (preferred or 0)))) if same.any() else None


def as_answer(answer: Answer, hits: Iterable[Hit]) -> Answer:
    """An answer that counts what the user counts. Rejected hits are listed as near misses are, and never counted."""
    rows = [hit.row for hit in hits]
    shapes = [row for row in rows if row["status"] == "found"]
    status = "error" if answer.status == "error" else "found" if shapes else "none"
    note = answer.note if status == answer.status else "" if shapes else "every hit was rejected by hand"
    rejected = [row for row in rows if row["status"] == "rejected"]
    return replace(answer, status=status, shapes=shapes, near_misses=rejected, note=note)  # type: ignore[arg-type]
