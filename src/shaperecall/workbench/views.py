"""The workbench as the page sees it, in data that JSON can hold."""

from collections import Counter
from pathlib import PurePath
from typing import Any

import numpy as np

from shaperecall.batch.columns import plain
from shaperecall.overlays.canvas import eight_bit
from shaperecall.overlays.colours import css, label_colours
from shaperecall.overlays.marks import edges_of, traced
from shaperecall.overlays.previews import crop
from shaperecall.overlays.vectors import Vector, svg_path, window
from shaperecall.workbench.bench import Bench
from shaperecall.workbench.decisions import Decision
from shaperecall.workbench.lessons import Taught, good_parts
from shaperecall.workbench.review import Hit
from shaperecall.workbench.searches import Task
from shaperecall.workbench.sheets import Sheet

Json = dict[str, Any]

SETTINGS = ("min_score", "mirror")
_EXAMPLES_SHOWN = 60


def state(bench: Bench, task: Task) -> Json:
    """The model, the progress, and each sheet with its counts or its verdict."""
    version, work, taught = bench.version, bench.work, bench.work.taught
    return {
        "version": version,
        "task": task,
        "notices": bench.notices,
        "model": {
            "key": taught.key,
            "file": work.path and work.path.name,
            "unsaved": work.unsaved,
            "dpi": taught.dpi,
            "labels": [{"name": str(label), "colour": colour} for label, colour in _colours(taught).items()],
            "settings": plain({name: taught.memory.get_params()[name] for name in SETTINGS}),
            "good": good_parts(taught.memory),
        },
        "undo": work.can_step(-1),
        "redo": work.can_step(1),
        "ready": bench.searches.ready,
        "progress": bench.searches.progress(),
        "sheets": [_sheet(bench, task, sheet) for sheet in bench.sheets.by_id.values()],
    }


def page(bench: Bench, task: Task, sheet: Sheet) -> Json:
    """All that is drawn on one sheet: its hits, its faults, and the boxes that were drawn to teach."""
    found, taught, dpi = bench.searches.finding(task, sheet), bench.work.taught, bench.pyramid(sheet).dpi
    drawn = [each for each in bench.decisions("find", sheet) if each.drawn and each.id in taught.origins]
    return {
        "hits": _hits(bench, [(sheet, hit) for hit in bench.hits(task, sheet)]),
        "faults": found.answer.preview["faults"] if found and found.answer.preview else [],
        "note": found.answer.note if found else "",
        "boxes": [_box(taught, decision, dpi) for decision in drawn],
    }


def review(bench: Bench, label: Any, *, lowest_first: bool, most: int) -> Json:
    """One label's hits on all sheets: of each status the first ``most`` in order of score, and how many there are."""
    everywhere = ((sheet, hit) for sheet in bench.sheets.by_id.values() for hit in bench.hits("find", sheet))
    own = [(sheet, hit) for sheet, hit in everywhere if hit.row["label"] == label]
    own.sort(key=lambda pair: pair[1].row.get("score", 1), reverse=not lowest_first)
    totals: Counter[str] = Counter()
    shown = []
    for sheet, hit in own:
        totals[hit.row["status"]] += 1
        if totals[hit.row["status"]] <= most:
            shown.append((sheet, hit))
    return {"hits": _hits(bench, shown), "totals": totals}


def examples(bench: Bench, label: Any) -> list[Json]:
    """The pictures that a label was taught from, with the edges learned and the areas that do not count."""
    taught, decisions = bench.work.taught, {each.id: each for each in bench.work.draft.decisions}
    own = [n for n, example in enumerate(taught.memory.examples_ if taught.origins else []) if example.label == label]
    shown = []
    for n in own[:_EXAMPLES_SHOWN]:
        example, origin = taught.memory.examples_[n], decisions.get(taught.origins[n] or "")
        whole = 0, 0, example.picture.shape[1], example.picture.shape[0]
        shown.append(
            {
                "window": whole,
                "crop": crop(example.picture, whole),
                "path": svg_path(edges_of(example)),
                "ignored": "" if example.ignore is None else svg_path(traced(example.ignore)),
                "origin": origin and {"id": origin.id, "kind": origin.kind, "sheet": origin.sheet, "box": origin.box},
            }
        )
    return shown


def _colours(taught: Taught) -> dict[Any, str]:
    return {label: css(colour) for label, colour in label_colours(taught.memory).items()} if taught.origins else {}


def _sheet(bench: Bench, task: Task, sheet: Sheet) -> Json:
    found, hits = bench.searches.finding(task, sheet), bench.hits(task, sheet)
    return {
        "id": sheet.id,
        "file": sheet.page.file,
        "name": PurePath(sheet.page.file).name,
        "page": sheet.page.page,
        "pages": sheet.page.pages,
        "status": found and found.answer.status,
        "fresh": bench.searches.is_fresh(task, sheet),
        # Both change whenever what is drawn on the sheet does.
        "key": found and found.key,
        "decisions": [decision.id for decision in bench.decisions(task, sheet)],
        # Pairs, since a label may be any text, and a key of a JavaScript object may not.
        "counts": list(Counter(str(hit.row["label"]) for hit in hits if hit.row["status"] == "found").items()),
    }


def _hits(bench: Bench, hits: list[tuple[Sheet, Hit]]) -> list[Json]:
    colours = _colours(bench.work.taught)
    return [
        {
            **(hit.mark or _own_mark(bench, hit)),
            **{name: hit.row.get(name) for name in ("status", "score", "angle", "scale", "mirrored", "deviation")},
            "sheet": sheet.id,
            "label": str(hit.row["label"]),
            "colour": colours.get(hit.row["label"]),
            "decision": hit.decision and {"id": hit.decision.id, "kind": hit.decision.kind},
        }
        for sheet, hit in hits
    ]


def _own_mark(bench: Bench, hit: Hit) -> Vector:
    """For a decision at which the search found nothing, from the pixels that were kept with it."""
    decision = next(each for each in bench.work.draft.decisions if hit.decision and each.id == hit.decision.id)
    pixels, shift = bench.work.lessons.pixels(decision), np.tile(decision.corner, 2)
    x0, y0, x1, y1 = np.subtract(decision.box, shift).tolist()
    within = window((x0, y0, x1, y1), pixels.shape)
    return {"box": hit.box, "window": (within + shift).tolist(), "crop": crop(eight_bit(pixels), within)}


def _box(taught: Taught, decision: Decision, dpi: float | None) -> Json:
    shown, factor = decision.at(dpi), dpi / decision.dpi if dpi and decision.dpi else 1
    path = svg_path([factor * line for line in taught.edges(decision)])
    return {"id": shown.id, "label": str(shown.label), "box": shown.drawn, "strokes": shown.strokes, "path": path}
