"""The work on one picture, which is the same on a thread, in a process and on a cluster."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.columns import plain
from shaperecall.batch.outputs import output_name, save_picture
from shaperecall.batch.pages import PageReader
from shaperecall.batch.question import Question, Seen
from shaperecall.elastic.reading import is_ink
from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.drawing import overlay
from shaperecall.overlays.previews import preview
from shaperecall.results import Repair


@dataclass(frozen=True)
class Job:
    """Read each picture, put the question, and draw the answer. `shaperecall.batch.run` describes the fields."""

    question: Question
    dpi: float | None
    output: Path | None
    previews: bool
    home: Path  # what relative names start from, as a cluster's workers have other current folders
    _reader: PageReader = field(default_factory=PageReader, repr=False)

    def __call__(self, pages: Iterable[Page]) -> list[Answer]:
        """Answer each page that has no answer yet. No picture can stop the others."""
        return [page if isinstance(page, Answer) else self._guarded(page) for page in pages]

    def _guarded(self, page: Page) -> Answer:
        path = self.home / page.file
        try:
            pixels, frame = self._reader.read(path, page, self.dpi)
            seen = self.question.ask(page, pixels, frame)
            return replace(seen.answer, output=self._write(seen, path, pixels), preview=self._preview(seen, pixels))
        except ShapeRecallError as error:
            return Answer.failed(page, str(error).removeprefix(f"{path}: "))
        except Exception as error:
            return Answer.failed(page, f"{type(error).__name__}: {error}")

    def _preview(self, seen: Seen, pixels: NDArray[Any]) -> dict[str, Any] | None:
        if not self.previews:
            return None
        model = self.question.model
        nearest = [
            (_as_seen(model.examples_[each["example"]]), f"{each['label']} {each['distance']:.2f}")
            for each in seen.answer.nearest
        ]
        return dict(plain(preview(pixels, seen.results, model, reasons=seen.reasons, nearest=nearest)))

    def _write(self, seen: Seen, path: Path, pixels: NDArray[Any]) -> str | None:
        """Write the overlay or the repaired shape if one is wanted, and say where. A PDF is marked up later, whole."""
        task, answer = self.question.task, seen.answer
        if self.output is None or (task != "repair" and answer.dpi is not None):
            return None
        match task, seen.results:
            case "repair", [Repair() as repair]:
                picture = Image.fromarray(~repair.image)
            case "repair", _:
                return None
            case _:
                picture = overlay(pixels, seen.results, self.question.model, reasons=seen.reasons)
        written = self.output / output_name(path, answer.page if answer.pages > 1 else None, task)
        save_picture(picture, self.home / written)
        return str(written)


def _as_seen(example: NDArray[Any]) -> NDArray[Any]:
    """An `ElasticMemory` keeps ink light on dark."""
    return 255 - example if is_ink(example) else example
