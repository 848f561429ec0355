"""The work on one picture, which is the same on a thread and on a cluster."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.batch.answers import Answer, Page, Row, Status, Task
from shaperecall.batch.columns import plain, row_of
from shaperecall.batch.outputs import output_name, save_picture
from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.drawing import overlay
from shaperecall.overlays.previews import preview
from shaperecall.pictures.read import read_page
from shaperecall.results import Repair

# How far a part's box may reach past the picture, in pixels, before some of the part counts as unseen.
_OVERHANG = 2.0
_DEFECTS_NAMED = 3


def measures_pose(model: Any) -> bool:
    """Whether this is a `ShapeMemory`, without importing its kernels to ask."""
    return hasattr(model, "find")


@dataclass(frozen=True)
class Job:
    """What to do with each picture. `shaperecall.batch.run` describes the fields."""

    task: Task
    model: Any
    query: dict[str, Any]
    expect: int | None
    output: Path | None
    previews: bool
    home: Path  # what relative names start from, as a cluster's workers have other current folders

    def __call__(self, pages: Iterable[Page]) -> list[Answer]:
        """Answer each page that has no answer yet. No picture can stop the others."""
        return [page if isinstance(page, Answer) else self._guarded(page) for page in pages]

    def warm_up(self) -> None:
        """Load the kernels and build the index, on a blank picture. That also shows up bad settings."""
        if measures_pose(self.model):
            self.model.rank(np.zeros((16, 16), bool), polarity=self.query.get("polarity", "auto"))

    def _guarded(self, page: Page) -> Answer:
        path = self.home / page.file
        try:
            return self._answer(page, path)
        except ShapeRecallError as error:
            return Answer.failed(page, str(error).removeprefix(f"{path}: "))
        except Exception as error:
            return Answer.failed(page, f"{type(error).__name__}: {error}")

    def _answer(self, page: Page, path: Path) -> Answer:
        pixels = read_page(path, page.page - 1)
        if self.task == "recognize" and not measures_pose(self.model):
            return self._classified(page, pixels)
        seen = getattr(self.model, self.task)(pixels, **self.query)
        results = seen if isinstance(seen, list) else [] if seen is None else [seen]
        shapes = [row_of(result) for result in results]
        status: Status = "found" if results else "none"
        note = "" if results else shortfall(self.model, pixels, **self.query)
        if self.task == "inspect":
            shapes = [row | verdict(repair) for row, repair in zip(shapes, results, strict=True)]
            if results and self.expect not in (None, len(results)):
                note = f"parts expected: {self.expect}, found: {len(results)}"
            status = "fail" if note or any(row["status"] == "fail" for row in shapes) else "pass"
        output = self._write(page, path, pixels, results)
        small = preview(pixels, results, self.model) if self.previews else None
        return Answer(
            page.file, page.page, page.pages, status=status, shapes=shapes, note=note, output=output, preview=small
        )

    def _classified(self, page: Page, pixels: NDArray[Any]) -> Answer:
        """From an estimator that cannot say no, and so is not asked about a blank picture."""
        answer = partial(
            Answer, page.file, page.page, page.pages, preview=preview(pixels, []) if self.previews else None
        )
        if pixels.min() == pixels.max():
            return answer(status="none", shapes=[], note="the picture is blank")
        ((label, score),) = likeliest(self.model, [pixels], **self.query)
        return answer(status="found", shapes=[{"status": "found", "label": label, "score": score}])

    def _write(self, page: Page, path: Path, pixels: NDArray[Any], results: list[Any]) -> str | None:
        """Write the overlay or the repaired shape if one is wanted, and say where."""
        if self.output is None or (self.task == "repair" and not results):
            return None
        picture = Image.fromarray(~results[0].image) if self.task == "repair" else overlay(pixels, results, self.model)
        written = self.output / output_name(path, page.page if page.pages > 1 else None, self.task)
        save_picture(picture, self.home / written)
        return str(written)


def likeliest(model: Any, images: list[Any], **query: Any) -> list[tuple[Any, float]]:
    """The best label for each picture, with its score or probability, from any of the estimators.

    The label is None only where a `ShapeMemory` sees nothing at all.
    """
    if measures_pose(model):
        best = (model.recognize(image, **query) or next(iter(model.rank(image, **query)), None) for image in images)
        return [(plain(match.label), float(match.score)) if match else (None, 0.0) for match in best]
    return [(plain(model.classes_[row.argmax()]), float(row.max())) for row in model.predict_proba(images, **query)]


def verdict(repair: Repair) -> Row:
    """Pass or fail for one part, and why. A part passes only if all of it is in view and none of it differs."""
    assert repair.match is not None
    faults = [f"{d.kind} {d.area:.0f} px at ({d.x:.0f}, {d.y:.0f})" for d in repair.defects[:_DEFECTS_NAMED]]
    if len(repair.defects) > _DEFECTS_NAMED:
        faults.append(f"and {len(repair.defects) - _DEFECTS_NAMED} more")
    (x0, y0, x1, y1), (height, width) = repair.match.box, repair.patch.size
    if max(-x0, -y0, x1 - (width - 1), y1 - (height - 1)) > _OVERHANG:
        faults.append("partly outside the picture")
    return {"status": "fail" if faults else "pass", "note": "; ".join(faults)}


def shortfall(memory: Any, pixels: NDArray[Any], **query: Any) -> str:
    """What came closest in a picture where nothing was accepted, and why it fell short."""
    ranked = memory.rank(pixels, **query) if measures_pose(memory) else []
    if not ranked:
        return "nothing here resembles a taught shape"
    best = ranked[0]
    needs = f"under the {memory.min_score:g} needed" if best.score < memory.min_score else "but was not kept as a hit"
    return (
        f"closest: {best.label} at ({best.pose.x:.0f}, {best.pose.y:.0f}) scored {best.score:.2f}, {needs}; "
        f"{best.coverage:.0%} of its outline seen, {best.fit_error:.1f} px off, with {best.clutter:.0%} clutter"
    )
