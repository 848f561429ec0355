"""A batch: files in, answers out, in order."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from shaperecall.batch.answers import Answer, Page, Task
from shaperecall.batch.files import Sources, picture_files, source_list, why_no_file
from shaperecall.batch.job import Job
from shaperecall.batch.journal import open_journal
from shaperecall.batch.markup import with_marked_up_pdfs
from shaperecall.batch.outputs import is_output, make_folder
from shaperecall.batch.pages import PageNumbers, PageRange, Unit
from shaperecall.batch.pools import Pool, cores, local
from shaperecall.batch.question import Question
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.loading import load
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import FilePath, page_count
from shaperecall.pictures.resolution import check_dpi
from shaperecall.pictures.tones import Polarity


def run(
    task: Task,
    model: Any,
    sources: Sources,
    *,
    polarity: Polarity = "auto",
    region: Sequence[float] | None = None,
    unit: Unit = "px",
    expect: int | None = None,
    near_misses: bool = False,
    pages: PageNumbers = None,
    dpi: float | None = None,
    output: FilePath | None = None,
    previews: bool = False,
    journal: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[Answer, None, None]:
    """Answer every page of every picture file, in input order and in constant memory.

    A file that cannot be read gets an answer with the status "error", and the rest go on.

    Parameters
    ----------
    task : "recognize", "repair", "find" or "inspect"
        The call to make on each picture.
    model : estimator, or the path of a saved one
        "find" and "inspect" need a `ShapeMemory`.
    sources : path, or iterable of paths
        Files, folders and glob patterns.
    polarity, region
        As in `ShapeMemory.find`.
    unit : {"px", "pt", "mm", "in"}
        Of the region. All but pixels are for PDFs, from the top left of the page as a viewer shows it.
    expect : int, optional
        For "inspect": a picture with any other number of parts fails.
    near_misses : bool
        For "find": also list the candidates just under the threshold, in `Answer.near_misses`.
    pages : str, int or iterable of int, optional
        Only these pages of each file, counted from 1, such as "1,3-5,9-". A file that lacks one gets an error as well.
    dpi : float, optional
        The resolution of PDF pages. By default that at which the symbols were taught, or else the sheet's own.
    output : folder, optional
        Write an overlay of each picture there, and a marked-up copy of each PDF; for "repair", the repaired shape.
    previews : bool
        Give each answer small pictures, for a report.
    journal : path, optional
        Keep the answers in this file as they come. A rerun yields all answers again, but works only on the rest.
    jobs : int, optional
        How many pictures to work on at once; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.

    Yields
    ------
    Answer
    """
    model = load(model) if isinstance(model, str | os.PathLike) else model
    question = Question(
        task, model, polarity=polarity, region=region, unit=unit, expect=expect, near_misses=near_misses
    )
    if jobs is not None and jobs < 1:
        raise ShapeRecallError(f"jobs must be 1 or more, but is {jobs}")
    if output is not None and task == "recognize" and not isinstance(model, ShapeMemory):
        raise ShapeRecallError(f"{type(model).__name__} measures no pose, so it draws no overlay")
    check_dpi(dpi)
    wanted, folder = PageRange.of(pages), None if output is None else Path(output)
    question.warm_up()  # a bad setting is one error now, and not one for every file
    if dpi is None and isinstance(model, ShapeMemory):
        dpi = model.dpi_
    job = Job(question, dpi, folder, previews, Path.cwd())
    if folder is not None:
        checked = (_no_output(source, folder) for source in source_list(sources))
        sources = checked if isinstance(sources, Iterator) else list(checked)  # all before any work, where that can be
        make_folder(folder)
    pool = local(job, jobs or cores()) if scheduler is None else _cluster(job, scheduler)
    return _answers(job, sources, wanted, pool, journal)


def _no_output(source: Path, folder: Path) -> Path:
    if is_output(source, folder):
        raise ShapeRecallError(f"{source}: an earlier output, which this run could overwrite; use another folder")
    return source


def _cluster(job: Job, address: str) -> AbstractContextManager[Pool]:
    try:
        from shaperecall.batch.cluster import cluster
    except ImportError as error:
        raise ShapeRecallError('a scheduler needs Dask: in the source folder, run pip install ".[dask]"') from error
    return cluster(job, address)


def _pages(sources: Sources, wanted: PageRange, output: Path | None) -> Iterator[Page]:
    for path in picture_files(sources, leave_out=lambda path: is_output(path, output)):
        try:
            count = page_count(path)
        except PictureError as error:
            yield Answer.failed(Page(str(path)), (why_no_file(path) or str(error)).removeprefix(f"{path}: "))
            continue
        yield from (Page(str(path), page, count) for page in wanted.within(count))
        if lacking := wanted.lacking(count):
            yield Answer.failed(Page(str(path)), lacking)


def _answers(
    job: Job, sources: Sources, wanted: PageRange, pool: AbstractContextManager[Pool], journal: FilePath | None
) -> Generator[Answer, None, None]:
    with ExitStack() as stack:
        workers, pages = stack.enter_context(pool), _pages(sources, wanted, job.output)
        if journal is None:
            answers = workers.answers(pages)
        else:
            kept = stack.enter_context(open_journal(Path(journal), job))
            answers = map(kept.keep, workers.answers(map(kept.recall, pages)))
        marking = job.output is not None and job.question.task != "repair"
        yield from with_marked_up_pdfs(answers, job, wanted) if marking else answers
