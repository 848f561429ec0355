"""A batch: files in, answers out, in order."""

import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, get_args

from shaperecall.batch.answers import Answer, Page, Task
from shaperecall.batch.files import Sources, picture_files, source_list, why_no_file
from shaperecall.batch.job import Job, measures_pose
from shaperecall.batch.journal import open_journal
from shaperecall.batch.outputs import is_output, make_folder
from shaperecall.batch.pools import Pool, cores, local
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.loading import load
from shaperecall.pictures.read import FilePath, page_count


def run(
    task: Task,
    model: Any,
    sources: Sources,
    *,
    polarity: str = "auto",
    region: tuple[int, int, int, int] | None = None,
    expect: int | None = None,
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
    expect : int, optional
        For "inspect": a picture with any other number of parts fails.
    output : folder, optional
        Write an overlay of each picture there; for "repair", the repaired shape.
    previews : bool
        Give each answer a small overlay, for a report.
    journal : path, optional
        Keep the answers in this file as they come. A rerun yields all answers again, but works only on the rest.
    jobs : int, optional
        Threads; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.

    Yields
    ------
    Answer
    """
    model = load(model) if isinstance(model, str | os.PathLike) else model
    query = {name: value for name, value in (("polarity", polarity), ("region", region)) if value not in (None, "auto")}
    folder = None if output is None else Path(output)
    job = Job(task, model, query, expect, folder, previews, Path.cwd())
    _check(job, jobs)
    if folder is not None:
        checked = (_no_output(source, folder) for source in source_list(sources))
        sources = checked if isinstance(sources, Iterator) else list(checked)  # all before any work, where that can be
        make_folder(folder)
    pool = local(job, jobs or cores()) if scheduler is None else _cluster(job, scheduler)
    return _answers(job, _pages(sources, folder), pool, journal)


def _check(job: Job, jobs: int | None) -> None:
    if job.task not in get_args(Task):
        raise ShapeRecallError(f"expected a task from {', '.join(get_args(Task))}, but got {job.task!r}")
    if jobs is not None and jobs < 1:
        raise ShapeRecallError(f"jobs must be 1 or more, but is {jobs}")
    if job.expect is not None and (job.task != "inspect" or job.expect < 1):
        raise ShapeRecallError(f"expect is for inspect, and must be 1 or more; got {job.expect} for {job.task}")
    job.model._check_fitted()
    if measures_pose(job.model):
        job.warm_up()  # a bad setting is one error now, and not one for every file
        return
    kind = type(job.model).__name__
    if job.task != "recognize" and not hasattr(job.model, job.task):
        raise ShapeRecallError(f"{kind} cannot {job.task}; teach a ShapeMemory (the rigid method) for that")
    if "region" in job.query or (job.task == "recognize" and job.output):
        raise ShapeRecallError(f"{kind} measures no pose, so it takes no region and draws no overlay")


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


def _pages(sources: Sources, output: Path | None) -> Iterator[Page]:
    for path in picture_files(sources, leave_out=lambda path: is_output(path, output)):
        try:
            count = page_count(path)
        except PictureError as error:
            yield Answer.failed(Page(str(path)), (why_no_file(path) or str(error)).removeprefix(f"{path}: "))
        else:
            yield from (Page(str(path), page, count) for page in range(1, count + 1))


def _answers(
    job: Job, pages: Iterator[Page], pool: AbstractContextManager[Pool], journal: FilePath | None
) -> Generator[Answer, None, None]:
    with ExitStack() as stack:
        workers = stack.enter_context(pool)
        kept = None if journal is None else stack.enter_context(open_journal(Path(journal), job))
        for answer in workers.answers(pages if kept is None else map(kept.recall, pages)):
            if kept is not None:
                kept.keep(answer)
            yield answer
