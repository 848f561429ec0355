"""The cards of a report: one for each picture, as data that ``templates/page.js`` draws."""

import json
from itertools import zip_longest
from typing import IO, Any, TypeAlias

from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import Row
from shaperecall.evaluate import Case
from shaperecall.overlays.previews import preview, thumbnail

Card: TypeAlias = dict[str, Any]

# In the order shown: failures first.
FAILURES = ("error", "escape", "fail", "wrong", "false reject", "refused", "none")
STATUSES = (*FAILURES, "found", "pass", "right", "caught")
# Bytes on a page for the failures, and again for the rest, so that 10,000 pictures still open quickly.
_VIEW_BUDGETS = {True: 32 << 20, False: 16 << 20}
_CROP_BUDGETS = {True: 48 << 20, False: 48 << 20}
_NO_PREVIEW: dict[str, Any] = {"size": None, "image": None, "marks": [], "faults": [], "nearest": []}


class Deck:
    """Cards kept in a file until the page is written. Past a budget, they lose their large view or their crops."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._views_left, self._crops_left = dict(_VIEW_BUDGETS), dict(_CROP_BUDGETS)

    def add(self, card: Card) -> None:
        """Keep a card, as a line of JSON."""
        failure, line, view = card["status"] in FAILURES, json.dumps(card), len(card["image"] or "")
        self._views_left[failure] -= view
        self._crops_left[failure] -= len(line) - view
        if view and self._views_left[failure] < 0:
            card = card | {"image": thumbnail(card["image"])}
        if view and self._crops_left[failure] < 0:
            card = _without_crops(card)
        # With no "<" in it, no name can end the script element that holds the cards.
        self._spool.write(json.dumps(card).replace("<", "\\u003c") + "\n")

    def lines(self) -> IO[str]:
        """All the cards so far."""
        self._spool.seek(0)
        return self._spool


def answer_card(answer: Answer) -> Card:
    """A picture of a batch, with each of its hits and near misses."""
    shown = dict(answer.preview or _NO_PREVIEW)
    hits = [_hit(row, mark) for row, mark in zip_longest(answer.shapes + answer.near_misses, shown.pop("marks"))]
    lines = [reason["text"] for reason in answer.reasons] or ([answer.note] if answer.note else [])
    return shown | {"name": answer.name, "status": answer.status, "lines": lines, "hits": hits}


def verdict_card(case: Case, answer: Answer) -> Card:
    """A picture that was known to be good or bad, with the verdict that it got."""
    statuses = {"pass": "pass", "fail": "caught"} if case.right else {"pass": "escape", "fail": "false reject"}
    return answer_card(answer) | {"status": statuses[case.answer]}


def case_card(case: Case) -> Card:
    """A picture whose label was known, with the label that it got."""
    if case.right:
        status, line = "right", str(case.label)
    elif case.answer is None:
        status, line = "refused", f"{case.label}, given no label"
    else:
        status, line = "wrong", f"{case.label}, taken for {case.answer}"
    score = None if case.answer is None else case.score
    line += "" if score is None else f" (score {score:.2f})"
    hit = {"label": str(case.label), "status": status, "score": score, "lines": [line], "mark": None}
    return preview(case.image, []) | {"name": case.name, "status": status, "lines": [], "hits": [hit]}


def _hit(row: Row, mark: dict[str, Any] | None) -> dict[str, Any]:
    line = ("near miss: " if row["status"] == "near" else "") + str(row["label"])
    if row.get("score") is not None:
        line += f" {row['score']:.2f}"
    if row.get("x") is not None:
        line += f" at ({row['x']:.0f}, {row['y']:.0f}), {round(row['angle']) % 360}°, scale {row['scale']:.2f}"
    lines = [line, *(reason["text"] for reason in row.get("reasons", ()))]
    return {
        "label": str(row["label"]),
        "status": row["status"],
        "score": row.get("score"),
        "lines": lines,
        "mark": mark,
    }


def _without_crops(card: Card) -> Card:
    def boxed(drawn: dict[str, Any]) -> dict[str, Any]:
        kept = {name: drawn[name] for name in ("colour", "status", "box") if name in drawn}
        return kept | {"faults": [boxed(fault) for fault in drawn.get("faults", [])]}

    return card | {
        "lines": [*card["lines"], "No crops: this report is full. Report on fewer pictures to see them."],
        "hits": [hit | {"mark": hit["mark"] and boxed(hit["mark"])} for hit in card["hits"]],
        "faults": [boxed(fault) for fault in card["faults"]],
        "nearest": [],
    }
