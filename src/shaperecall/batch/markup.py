"""Write a marked-up copy of each PDF in a batch, once all its pages are answered."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from shaperecall.atomic import replacing
from shaperecall.batch.answers import Answer, Page
from shaperecall.batch.columns import BOX, Row
from shaperecall.batch.job import Job
from shaperecall.batch.outputs import output_name
from shaperecall.batch.pages import PageRange
from shaperecall.errors import ShapeRecallError


def with_marked_up_pdfs(answers: Iterable[Answer], job: Job, wanted: PageRange) -> Iterator[Answer]:
    """Pass the answers on. Those of a PDF name its copy, which is written before the last of them is given."""
    assert job.output is not None
    sheets: dict[int, tuple[float | None, list[Row]]] = {}
    for answer in answers:
        source = job.home / answer.file
        if answer.dpi is not None:
            sheets[answer.page] = answer.dpi, _marks(answer)
        if not sheets:
            yield answer
            continue
        copy = job.output / output_name(source, None, job.question.task, ".pdf")
        failure = None
        if answer.page == wanted.within(answer.pages)[-1]:
            try:
                _write(source, sheets, job, job.home / copy)
            except ShapeRecallError as error:
                failure = Answer.failed(Page(answer.file), str(error).removeprefix(f"{source}: "))
            sheets = {}
        yield answer if failure or answer.dpi is None else replace(answer, output=str(copy))
        if failure:
            yield failure


def _marks(answer: Answer) -> list[Row]:
    faults = [
        {"status": "fail", "note": reason["text"], **dict(zip(BOX, reason["box"], strict=True))}
        for reason in answer.reasons
        if reason["kind"] != "count"  # whose place is the whole page
    ]
    return answer.shapes + answer.near_misses + faults


def _write(source: Path, sheets: dict[int, tuple[float | None, list[Row]]], job: Job, copy: Path) -> None:
    from shaperecall.overlays.pdf import is_marked_up, marked_up  # slow to import

    if copy.is_file() and not is_marked_up(copy):
        raise ShapeRecallError(f"{copy}: it has been edited since it was marked up, so it is kept; move it away")
    marked = marked_up(source, sheets, job.question.model)
    with replacing(copy) as file:
        file.write(marked)
